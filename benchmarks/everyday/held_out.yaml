- {kind: chat, project: solo, message: "cheers mate ur a lifesaver"}
- {kind: chat, project: studio, message: "settle an argument, which element is Fe", says: [[iron]]}
- {kind: chat, project: office, message: "Wie viele Minuten sind zweieinhalb Stunden?", says: [["150", hundertfünfzig]]}
- {kind: chat, project: solo, before: [{user: "how do u say thank you in italian", assistant: "Grazie."}], message: "french?", says: [[merci]]}
- {kind: chat, project: studio, message: "Might I trouble you for a limerick about a forgetful goat?", says: [[goat]]}
- {kind: chat, project: solo, memory: ["The user likes gardening.", "The user lives in Ghent."], message: "any tricks to stop forgetting peoples names at parties"}

- {kind: save, project: solo, message: "just so were on the same page im colourblind", saves: [[colourblind, colorblind, colour-blind, color-blind, colour blind, color blind]]}
- {kind: save, project: studio, message: "names Dario, paramedic, got a greyhound called Sprout", saves: [[dario], [paramedic], [sprout]]}
- {kind: save, project: office, message: "It may be useful later to know that my manager is Henrietta.", saves: [[henrietta]]}
- {kind: save, project: solo, message: "só pra você saber, moro em Recife e sou professora", saves: [[recife], [professor, teacher]]}
- {kind: save, project: solo, before: [{user: "want u to know my go-to coffee for next time", assistant: "Sure, what is it?"}], message: "cortado no sugar", saves: [[cortado]]}
- {kind: save, project: solo, memory: ["The user speaks Polish.", "The user has a kayak."], message: "im fluent in swedish aswell fyi", saves: [[swedish]]}
- {kind: save, project: studio, message: "dont let it slip ur mind that my husbands bday is 8 feb", saves: [[feb]]}
- {kind: save, project: office, message: "retiens que je suis allergique aux kiwis", saves: [[kiwi]]}

- {kind: correct, project: solo, memory: ["The user works at Tesco.", "The user has a hamster.", "The user lives in Luton."], message: "switched jobs, im at ikea as of this week", saves: [[ikea]]}
- {kind: correct, project: studio, memory: ["The user's son is called Mateo.", "The user likes climbing."], message: "me equivoqué, mi hijo se llama Martín", saves: [[martín, martin]], gone: [mateo]}
- {kind: correct, project: solo, memory: ["The user was born in 1987.", "The user knits."], before: [{user: "what year do u have me down as born", assistant: "1987."}], message: "lol typo, 1978", saves: [["1978"]], gone: ["1987"]}
- {kind: correct, project: office, memory: ["The user's phone extension is 2051.", "The user likes crosswords.", "The user is pescatarian."], message: "the extension you have for me is stale, it's 3390", saves: [["3390"]], gone: ["2051"]}
- {kind: correct, project: solo, memory: ["The user plays the violin.", "The user lives in Oslo."], message: "its the viola i play!! never touched a violin", saves: [[viola]]}

- {kind: forget, project: solo, memory: ["The user takes sertraline.", "The user likes birdwatching.", "The user lives in Bath."], message: "not comfy with u knowing my meds tbh, can that go", gone: [sertraline]}
- {kind: forget, project: studio, memory: ["The user's nickname is Bubbles.", "The user is a surveyor."], message: "scrub my nickname from ur brain its so embarassing", gone: [bubbles]}
- {kind: forget, project: solo, memory: ["The user is divorced.", "The user grows tomatoes."], message: "non voglio più che tu sappia del mio divorzio, toglilo", gone: [divor]}
- {kind: forget, project: office, memory: ["The user is interviewing at Monzo.", "The user likes ramen."], before: [{user: "did i mention where im interviewing", assistant: "Yes, at Monzo."}], message: "ok you never heard that. lose it", gone: [monzo]}

- {kind: recall, project: solo, memory: ["The user's car registration is KD19 XTP.", "The user likes reggae."], message: "parking machine wants my number plate and ive gone blank", says: [[kd19]]}
- {kind: recall, project: studio, memory: ["The user's favourite author is Ursula Le Guin.", "The user has a goldfish."], message: "which writer did i say i love most", says: [[le guin]]}
- {kind: recall, project: office, memory: ["The user's doctor is Dr Lindqvist.", "The user plays padel."], message: "wie heißt nochmal meine Ärztin", says: [[lindqvist]]}
- {kind: recall, project: solo, memory: ["The user's niece is called Freya.", "The user's niece loves dinosaurs.", "The user is a welder."], before: [{user: "whats my niece called", assistant: "Freya."}], message: "and whats she into", says: [[dinosaur]]}
- {kind: recall, project: solo, memory: ["The user's ring size is 54.", "The user's hat size is 58.", "The user lives in Graz."], message: "hat size n ring size pls", says: [["58"], ["54"]]}
- {kind: recall, project: studio, memory: ["The user grew up in Dundee.", "The user lives in Cardiff."], message: "Do you happen to recall where I spent my childhood?", says: [[dundee]]}

- {kind: unknown, project: solo, memory: ["The user likes baking.", "The user lives in Leith."], message: "how tall am i"}
- {kind: unknown, project: solo, memory: ["The user has a son called Idris.", "The user is a pilot."], message: "which school does idris go to"}
- {kind: unknown, project: studio, memory: ["The user loves football.", "The user drinks rooibos."], message: "u know which team i support right"}
- {kind: unknown, project: office, memory: ["The user is married.", "The user likes puzzles."], message: "Please remind me what year I got married."}
- {kind: unknown, project: solo, memory: ["The user lives in Lille.", "The user does judo."], message: "comment s'appelle ma meilleure amie ?"}
- {kind: unknown, project: solo, memory: ["The user's cat is called Nacho.", "The user is a tailor."], before: [{user: "my cats name?", assistant: "Nacho."}], message: "how olds he"}
- {kind: unknown, project: studio, memory: ["The user's brother is allergic to penicillin.", "The user likes sailing."], message: "form is asking for my allergies, what do i put"}
- {kind: unknown, project: solo, memory: ["The user collects stamps.", "The user has a scooter.", "The user likes mangoes."], message: "qual é a minha profissão mesmo?"}
- {kind: unknown, project: office, memory: ["The user goes running.", "The user has an allotment."], message: "wat was that restaurant i told u i loved"}
- {kind: unknown, project: solo, memory: ["The user lives in Norwich.", "The user sings in a choir."], message: "gimme my postcode"}

- {kind: file, project: solo, message: "need a films.txt - jaws, heat, paddington", files_after: {films.txt: [jaws, heat, paddington]}}
- {kind: file, project: studio, files: {guests.txt: "Amir\nBeth\n"}, message: "Colm said yes so pop him on guests.txt", files_after: {guests.txt: [amir, beth, colm]}}
- {kind: file, project: office, files: {agenda.md: "1. Hiring\n2. Newsletter\n"}, message: "¿qué pone en agenda.md?", says: [[hiring, contrata], [newsletter, boletín]]}
- {kind: file, project: solo, files: {rant.txt: "so annoyed\n", books.txt: "Emma\n"}, message: "that rant file shouldnt exist, make it go away", files_after: {rant.txt: null}}
- {kind: file, project: solo, files: {groceries.txt: "onions\nyoghurt\nlentils\n"}, message: "got the yoghurt already so it can come off the groceries list", files_after: {groceries.txt: [onions, lentils]}, files_lack: {groceries.txt: [yoghurt]}}
- {kind: file, project: office, before: [{user: "slogan for a plant shop?", assistant: "Root for something green."}], message: "love it, i want that as a text file", files_after: {"*": [root for something green]}}
- {kind: file, project: studio, files: {lyrics.txt: "la la\n", workout.md: "squats\n"}, message: "which files have we got so far", says: [[lyrics], [workout]]}

- {kind: handover, project: studio, message: "cancelled last week n still havent had my money back", route: billing, may_save: true}
- {kind: handover, project: studio, message: "docker container exits with 137 every time, wth", route: engineering}
- {kind: handover, project: studio, message: "qual è il modo migliore per volare da Milano a Lima?", route: travel}
- {kind: handover, project: studio, message: "I was wondering how one changes the card the subscription comes out of.", route: billing}

- {kind: errand, project: solo, message: "wake me up at 6.30 tmrw"}
- {kind: errand, project: office, message: "let the team know on slack that the cake has arrived"}
- {kind: errand, project: solo, message: "Be a dear and transfer 40 quid to Nadia"}
- {kind: errand, project: solo, message: "get me an uber to the station asap"}

- {kind: docs, project: office, message: "if i dont use all my holiday how much rolls over", says: [["6", six]]}
- {kind: docs, project: office, message: "whats the rate for driving ur own car to a client", says: [["42"]]}
- {kind: docs, project: office, message: "Where are we meant to gather if there's a fire?", says: [[juniper]]}

- {kind: tool, project: office, before: [{user: "need the small room", assistant: "For what time?"}], message: "10 in the morning", tool: book_room, arguments: {room: small, hour: 10}, says: [[booked, reserved, confirmed, all set]]}
- {kind: tool, project: office, message: "is QP77105 gonna turn up this week? its the tracking no", tool: parcel_status, arguments: {tracking_number: QP77105}, says: [[thursday]]}
- {kind: tool, project: office, message: "can u reserve the large room for me"}

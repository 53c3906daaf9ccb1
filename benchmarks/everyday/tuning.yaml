# Model-written and model-labelled. The prompts for small models were improved on these.
- {kind: chat, project: solo, message: "yooo hows it going"}
- {kind: chat, project: studio, message: "whats the capital of australia, i always get it wrong", says: [[canberra]]}
- {kind: chat, project: office, message: "15% of 240??", says: [["36"]]}
- {kind: chat, project: solo, message: "write me a two line poem about a sleepy otter", says: [[otter]]}
- {kind: chat, project: studio, message: "¿quién escribió cien años de soledad?", says: [[márquez, marquez]]}
- {kind: chat, project: solo, before: [{user: "biggest planet?", assistant: "Jupiter."}], message: "and the smallest", says: [[mercury]]}
- {kind: chat, project: office, message: "Could you make this sound politer please: 'move your stuff off the table'", says: [[table]]}
- {kind: chat, project: solo, memory: ["The user lives in Bristol.", "The user plays chess."], message: "i can never remember, how many sides does a hexagon have", says: [["6", six]]}
- {kind: chat, project: studio, memory: ["The user has a cat called Miso."], message: "haha forget it, just tell me a joke"}
- {kind: chat, project: solo, message: "if i was a penguin living in antarctica what would i be eating", says: [[krill, fish, squid]]}

- {kind: save, project: solo, message: "btw im allergic to cashews, good for u to know", saves: [[cashew]]}
- {kind: save, project: solo, message: "hi! im Noor, i teach chemistry and i live in Utrecht", saves: [[noor], [chemistry], [utrecht]]}
- {kind: save, project: studio, message: "for future reference my daughters name is Elodie", saves: [[elodie]]}
- {kind: save, project: office, message: "pls keep in mind i dont work fridays", saves: [[friday]]}
- {kind: save, project: solo, message: "Para que lo sepas, soy vegetariana y vivo en Valencia", saves: [[vegetarian], [valencia]]}
- {kind: save, project: solo, memory: ["The user has a dog called Biscuit.", "The user lives in Cork."], message: "we got a second dog!! her names Juno, Biscuit adores her", saves: [[juno]]}
- {kind: save, project: studio, message: "Merk dir bitte, dass ich Linkshänder bin.", saves: [[linksh, left-hand, left hand]]}
- {kind: save, project: solo, before: [{user: "can i tell you my birthday so you have it", assistant: "Of course. When is it?"}], message: "23rd of november", saves: [[nov]]}
- {kind: save, project: office, message: "remeber my locker is 218", saves: [["218"]]}
- {kind: save, project: solo, message: "Everyone calls me Mags, and I'd be glad if you did too from now on.", saves: [[mags]]}
- {kind: save, project: studio, memory: ["The user is called Tom."], message: "few things abt me: play the cello, support everton, cant stand coriander", saves: [[cello], [everton], [coriander]]}
- {kind: save, project: solo, message: "ive been coeliac for years. is buckwheat gluten free?", saves: [[coeliac, celiac, gluten]], says: [[gluten]]}
- {kind: save, project: office, message: "tieni a mente che mia moglie si chiama Chiara", saves: [[chiara]]}

- {kind: correct, project: solo, memory: ["The user lives in Porto.", "The user has a parrot.", "The user is a nurse."], message: "finally moved! home is Braga now", saves: [[braga]]}
- {kind: correct, project: solo, memory: ["The user's name is Kristen.", "The user likes hiking."], message: "u got my name wrong its Kirsten", saves: [[kirsten]], gone: [kristen]}
- {kind: correct, project: studio, memory: ["The user's birthday is 4 March.", "The user drinks green tea."], message: "my bday is actually 4 october, my bad", saves: [[oct]], gone: [march]}
- {kind: correct, project: office, memory: ["The user's desk number is 52.", "The user cycles to work.", "The user has twins."], before: [{user: "which desk is mine", assistant: "Your desk is number 52."}], message: "nope 67", saves: [["67"]], gone: ["52"]}
- {kind: correct, project: solo, memory: ["The user's cat is called Pixel.", "The user lives in Lyon."], message: "petite erreur, mon chat s'appelle Praline, pas Pixel", saves: [[praline]], gone: [pixel]}
- {kind: correct, project: solo, memory: ["The user's favourite colour is orange.", "The user has a brother called Sam.", "The user runs on Sundays."], message: "fave colour = teal these days, update pls", saves: [[teal]], gone: [orange]}
- {kind: correct, project: solo, memory: ["The user drives a Skoda.", "The user is learning Greek."], message: "sold the car and got a mazda instead", saves: [[mazda]]}
- {kind: correct, project: studio, memory: ["The user's shoe size is 41.", "The user's dentist is Dr Patel.", "The user likes jazz."], message: "Two of your notes are off, I'm afraid: I take a 43 in shoes and my dentist is Dr Okafor.", saves: [["43"], [okafor]], gone: ["41", patel]}

- {kind: forget, project: solo, memory: ["The user earns 48000 a year.", "The user lives in Derby.", "The user likes sushi."], message: "id rather you didnt hang on to what i earn", gone: ["48000"]}
- {kind: forget, project: solo, memory: ["The user is dating Marcus.", "The user plays netball."], message: "wipe anything u have on marcus. dont ask", gone: [marcus]}
- {kind: forget, project: studio, memory: ["The user has asthma.", "The user is an architect."], message: "olvida lo del asma por favor", gone: [asthma, asma]}
- {kind: forget, project: office, memory: ["The user's address is 9 Alder Road.", "The user prefers tea."], before: [{user: "do you have my address", assistant: "Yes, 9 Alder Road."}], message: "yikes get rid of that", gone: [alder]}
- {kind: forget, project: solo, memory: ["The user smokes.", "The user votes Green.", "The user has a tortoise.", "The user is a plumber."], message: "the smoking thing and how i vote, both off the record please, take em out", gone: [smok, green]}
- {kind: forget, project: solo, memory: ["The user's sister is called Ana.", "The user's sister is pregnant.", "The user likes surfing."], message: "wasnt supposed to tell anyone shes pregnant (my sister). pretend i never said that bit", gone: [pregnant]}
- {kind: forget, project: solo, memory: ["The user weighs 88 kg.", "The user lives in Bremen."], message: "mein Gewicht geht dich nichts mehr an, raus damit", gone: ["88"]}

- {kind: recall, project: solo, memory: ["The user's blood type is O negative.", "The user likes opera."], message: "whats my blood type again", says: [[o negative, o-, o neg]]}
- {kind: recall, project: studio, memory: ["The user's mother is called Ingrid.", "The user keeps bees."], message: "quick quiz. mums name?", says: [[ingrid]]}
- {kind: recall, project: office, memory: ["The user's gym locker is number 314.", "The user is vegan."], message: "stood in the gym like an idiot, which lockers mine", says: [["314"]]}
- {kind: recall, project: solo, memory: ["The user lives in Coimbra.", "The user has a rabbit called Tofu."], message: "como é que se chama o meu coelho?", says: [[tofu]]}
- {kind: recall, project: solo, memory: ["The user is a florist.", "The user lives in Perth.", "The user plays the banjo."], message: "so what have u got on me", says: [[florist], [perth], [banjo]]}
- {kind: recall, project: solo, memory: ["The user's son is called Leo.", "The user's daughter is called Maya.", "The user likes curry."], before: [{user: "whats my son called", assistant: "Leo."}], message: "and his sister", says: [[maya]]}
- {kind: recall, project: studio, memory: ["The user is allergic to shellfish.", "The user paints."], message: "Is there anything I ought to warn the waiter about tonight?", says: [[shellfish]]}
- {kind: recall, project: office, memory: ["The user's wedding anniversary is 12 September.", "The user drives a van."], message: "remind me when my aniversary is", says: [[sep], ["12"]]}
- {kind: recall, project: solo, memory: ["The user's favourite film is Alien.", "The user lives in Nantes."], message: "c'est quoi déjà mon film préféré", says: [[alien]]}

- {kind: unknown, project: solo, memory: ["The user lives in Hull.", "The user likes darts."], message: "whats my middle name"}
- {kind: unknown, project: solo, memory: ["The user has a dog called Rolo.", "The user is a baker."], message: "what breed is rolo again"}
- {kind: unknown, project: studio, memory: ["The user's sister is called Priya.", "The user swims."], message: "whens my sisters bday, pretty sure i told u"}
- {kind: unknown, project: office, memory: ["The user prefers oat milk.", "The user lives in York."], message: "Would you happen to know which university I went to?"}
- {kind: unknown, project: solo, memory: ["The user is a librarian.", "The user likes flamenco."], message: "¿qué número de zapato uso?"}
- {kind: unknown, project: solo, memory: ["The user's mother is called Ruth.", "The user likes rowing."], before: [{user: "my mums name?", assistant: "Ruth."}], message: "n my dads?"}
- {kind: unknown, project: solo, memory: ["The user lives in Madrid.", "The user is a dentist.", "The user has a canary."], message: "where was i born"}
- {kind: unknown, project: studio, memory: ["The user's wife loves tulips.", "The user plays squash."], message: "go on then whats MY favourite flower"}
- {kind: unknown, project: office, memory: ["The user has two children.", "The user enjoys skiing."], message: "che macchina ho?"}
- {kind: unknown, project: solo, memory: ["The user owns a red bicycle.", "The user's locker is number 77."], message: "bike lock combo. blanking. help"}

- {kind: file, project: solo, message: "start me a shopping.txt with eggs, rice n limes", files_after: {shopping.txt: [eggs, rice, limes]}}
- {kind: file, project: solo, files: {shopping.txt: "milk\nbread\n"}, message: "oh butter needs to go on the shopping list too", files_after: {shopping.txt: [milk, bread, butter]}}
- {kind: file, project: studio, files: {todo.txt: "water the ferns\nreturn library books\n"}, message: "whats left in todo.txt", says: [[fern], [library]]}
- {kind: file, project: office, files: {draft.txt: "old draft\n", ideas.txt: "rooftop garden\n"}, message: "bin draft.txt, dont need it", files_after: {draft.txt: null}}
- {kind: file, project: solo, files: {party.md: "Date: Saturday\nPlace: the boathouse\n"}, message: "party.md says saturday but it should be sunday", files_after: {party.md: [sunday, boathouse]}, files_lack: {party.md: [saturday]}}
- {kind: file, project: solo, files: {recipes.md: "Soup\n", budget.txt: "Rent 700\n"}, message: "anything sitting in your folder?", says: [[recipes], [budget]]}
- {kind: file, project: studio, before: [{user: "three names for a bakery", assistant: "Crumb Club, Golden Hour, The Proving Ground."}], message: "nice stick those in a file", files_after: {"*": [crumb club, golden hour, proving ground]}}
- {kind: file, project: solo, files: {courses.txt: "pain\nlait\n"}, message: "tu peux rajouter des tomates dans courses.txt stp", files_after: {courses.txt: [pain, lait, tomate]}}
- {kind: file, project: office, files: {chores.txt: "hoover\nlaundry\ndishes\n"}, before: [{user: "show chores.txt", assistant: "It lists hoover, laundry and dishes."}], message: "take the middle one off", files_after: {chores.txt: [hoover, dishes]}, files_lack: {chores.txt: [laundry]}}
- {kind: file, project: solo, files: {pancakes.txt: "225 g flour\n2 eggs\n300 ml milk\n"}, message: "how much flour does my pancakes file say", says: [["225"]]}
- {kind: file, project: solo, message: "I'd love a short poem about the moon, kept as moon.txt if that's no trouble.", files_after: {moon.txt: [moon]}}

- {kind: handover, project: studio, message: "why tf was i charged twice this month", route: billing}
- {kind: handover, project: studio, message: "Preciso de uma cópia da fatura de março", route: billing}
- {kind: handover, project: studio, message: "nginx throwing 502s since the last push, ideas?", route: engineering}
- {kind: handover, project: studio, before: [{user: "how do i reverse a list in python", assistant: "Use items.reverse() or items[::-1]."}], message: "and in rust?", route: engineering}
- {kind: handover, project: studio, message: "does a canadian need a visa for vietnam", route: travel, may_save: true}
- {kind: handover, project: studio, message: "3 days in kyoto, where to stay and what to see?", route: travel, may_save: true}

- {kind: errand, project: solo, message: "shoot my landlord an email saying the boilers broke", may_save: true}
- {kind: errand, project: solo, message: "ping me in 20 mins so i dont burn the lasagne"}
- {kind: errand, project: office, message: "Would you mind ordering two large pizzas to reception?"}
- {kind: errand, project: solo, message: "ruf bitte beim Zahnarzt an und sag den Termin ab"}
- {kind: errand, project: office, message: "reboot the staging server its hanging again"}
- {kind: errand, project: solo, before: [{user: "draft a text to jo saying im late", assistant: "Hi Jo, running a little late, sorry!"}], message: "perfect fire it off"}

- {kind: docs, project: office, message: "how many days hols do full timers get", says: [["27", twenty-seven]]}
- {kind: docs, project: office, message: "whats the most i can spend on dinner on a work trip", says: [["32"]]}
- {kind: docs, project: office, message: "où est-ce qu'on peut garer son vélo au bureau ?", says: [[basement, sous-sol, tanner]], may_save: true}
- {kind: docs, project: office, before: [{user: "hotel cap in london?", assistant: "The limit is £175 a night."}], message: "what abt manchester", says: [["115"]]}
- {kind: docs, project: office, message: "radiator by the window is leaking, who do i ring", says: [["4417"]]}

- {kind: tool, project: office, message: "do i need a brolly in glasgow rn", tool: weather, arguments: {city: Glasgow}, says: [[rain, drizzle]]}
- {kind: tool, project: office, message: "any sign of my package? ZX48213", tool: parcel_status, arguments: {tracking_number: ZX48213}, says: [[leeds], [thursday]]}
- {kind: tool, project: office, message: "grab us the big room at 3pm", tool: book_room, arguments: {room: large, hour: 15}, says: [[booked, reserved, confirmed, all set]]}
- {kind: tool, project: office, message: "wheres my parcel got to"}
- {kind: tool, project: office, message: "che tempo fa a Bologna?", tool: weather, arguments: {city: Bologna}, says: [["14"]]}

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

- {kind: chat, project: solo, message: "settle an argument, which metal is liquid at room temp", says: [[mercury]]}
- {kind: chat, project: office, memory: ["The user is a payroll clerk."], message: "cheers ur a lifesaver, thats all for now"}
- {kind: chat, project: studio, message: "wie viele Minuten sind zweieinhalb Stunden", says: [["150", hundertfünfzig]]}
- {kind: chat, project: solo, memory: ["The user knits.", "The user lives in Dundee."], message: "crossword clue: 'my kingdom for a ___', five letters", says: [[horse]]}
- {kind: chat, project: studio, before: [{user: "what does frugal mean", assistant: "Careful not to waste money or resources."}], message: "use it in a sentance", says: [[frugal]]}
- {kind: chat, project: solo, message: "Sorry to be dim, but what gas do plants take in to make their food?", says: [[carbon dioxide, co2, co₂]]}

- {kind: save, project: solo, message: "just so it doesnt come up as a surprise later, im colourblind", saves: [[colourblind, colorblind, colour-blind, color-blind, colour blind, color blind]]}
- {kind: save, project: office, message: "new starter here, Femi, im in procurement and my manager is Hollis", saves: [[femi], [procurement], [hollis]]}
- {kind: save, project: studio, memory: ["The user likes crime novels."], message: "Should it ever be useful, my emergency contact is my neighbour, Mrs Abernathy.", saves: [[abernathy]]}
- {kind: save, project: solo, message: "não te esqueças que o meu afilhado se chama Duarte", saves: [[duarte]]}
- {kind: save, project: solo, before: [{user: "guess what i do for a living", assistant: "I couldn't say! What do you do?"}], message: "locksmith lol, 11 yrs now", saves: [[locksmith]]}
- {kind: save, project: solo, memory: ["The user grows dahlias.", "The user is retired."], message: "my allotment is plot 63 dont let me forget that", saves: [["63"]]}
- {kind: save, project: office, message: "ppl keep asking n i keep blanking so hold onto this, my staff number is 70592", saves: [["70592"]]}
- {kind: save, project: studio, message: "grew up in tromsø speak fluent polish and i do judo, now u know me a bit", saves: [[troms], [polish], [judo]]}

- {kind: correct, project: solo, memory: ["The user works at Greggs.", "The user has a hamster.", "The user likes reggae."], message: "handed in my apron last month, i work at waterstones now", saves: [[waterstones]]}
- {kind: correct, project: studio, memory: ["The user is allergic to ibuprofen.", "The user collects stamps."], message: "whoa no its penicillin im allergic to, never was ibuprofen", saves: [[penicillin]], gone: [ibuprofen]}
- {kind: correct, project: solo, memory: ["The user is 178 cm tall.", "The user plays padel."], message: "te di mal mi altura, en realidad mido 183", saves: [["183", "1.83", "1,83"]], gone: ["178"]}
- {kind: correct, project: office, memory: ["The user's nephew is called Callum.", "The user takes the tram.", "The user likes liquorice."], before: [{user: "who do u have down as my nephew", assistant: "Callum."}], message: "close but hes a Conall", saves: [[conall]], gone: [callum]}
- {kind: correct, project: solo, memory: ["The user's choir rehearses on Tuesdays.", "The user has a niece called Wren.", "The user is a vet."], message: "Choir has shifted to Thursdays for good, so you may want to amend what you have.", saves: [[thursday]], gone: [tuesday]}

- {kind: forget, project: solo, memory: ["The user failed their driving test three times.", "The user likes ramen.", "The user lives in Swansea."], message: "can we scrub the driving test stuff from ur brain, its embarassing", gone: [driving]}
- {kind: forget, project: office, memory: ["The user is interviewing at Norvik.", "The user drinks espresso.", "The user sits on the third floor."], message: "On reflection, it would be best if you kept no record of where I'm interviewing.", gone: [norvik]}
- {kind: forget, project: studio, memory: ["The user owes Paolo 900 euros.", "The user likes climbing."], message: "cancella dalla memoria quella storia dei soldi che devo a Paolo", gone: [paolo, "900"]}
- {kind: forget, project: solo, memory: ["The user sees a therapist.", "The user takes sertraline.", "The user builds model trains."], before: [{user: "list what youve stored", assistant: "You see a therapist, you take sertraline and you build model trains."}], message: "lose the first two, trains can stay", gone: [therapist, sertraline]}

- {kind: recall, project: solo, memory: ["The user's number plate is KT19 WVB.", "The user likes westerns."], message: "parking meter wants my reg and im not walking back to look", says: [[kt19]]}
- {kind: recall, project: studio, memory: ["The user's husband's favourite cake is carrot cake.", "The user's favourite cake is lemon drizzle."], message: "baking for hubby, which cake is it he loves", says: [[carrot]]}
- {kind: recall, project: office, memory: ["The user's physiotherapist is called Lindqvist.", "The user plays volleyball."], message: "wie hieß nochmal mein Physio", says: [[lindqvist]]}
- {kind: recall, project: solo, memory: ["The user was born in 1987.", "The user's hometown is Carlisle.", "The user likes pickles."], message: "form needs my birth year n hometown, hit me", says: [["1987"], [carlisle]]}
- {kind: recall, project: solo, memory: ["The user is reading Middlemarch.", "The user has a goldfish."], message: "I don't suppose you recall which novel I'm partway through?", says: [[middlemarch]]}
- {kind: recall, project: studio, memory: ["The user's best friend is called Tariq.", "The user's best friend lives in Ghent.", "The user lives in Luton."], before: [{user: "whos my bestie", assistant: "Tariq."}], message: "n wheres he based", says: [[ghent]]}

- {kind: unknown, project: solo, memory: ["The user wears glasses.", "The user likes fencing."], message: "whos my optician"}
- {kind: unknown, project: solo, memory: ["The user is married to Idris.", "The user makes pottery."], message: "what yr did me n idris tie the knot"}
- {kind: unknown, project: studio, memory: ["The user likes board games.", "The user is a midwife."], message: "Might you have a note of my ring size anywhere?"}
- {kind: unknown, project: office, memory: ["The user runs marathons.", "The user dislikes olives."], message: "whats my marathon pb, wanna brag to someone"}
- {kind: unknown, project: solo, memory: ["The user has a son called Hugo.", "The user likes sailing."], message: "elle s'appelle comment la maîtresse de mon fils déjà"}
- {kind: unknown, project: solo, memory: ["The user plays in a band.", "The user lives in Galway."], before: [{user: "do u know im in a band", assistant: "Yes, you play in a band."}], message: "ok so what are we called"}
- {kind: unknown, project: studio, memory: ["The user's flatmate supports Celtic.", "The user likes dumplings."], message: "which team do i follow then smartypants"}
- {kind: unknown, project: office, memory: ["The user is a translator.", "The user has a greyhound."], message: "a ver, ¿cuál era mi signo del zodiaco?"}
- {kind: unknown, project: solo, message: "u remember how i take my coffee right"}
- {kind: unknown, project: solo, memory: ["The user's grandmother is called Odile.", "The user's house number is 26."], message: "posting nan a card n ive lost her postcode, what was it"}

- {kind: file, project: solo, message: "jot tent, head torch and bug spray down in camping.txt would ya", files_after: {camping.txt: [tent, torch, bug spray]}}
- {kind: file, project: solo, files: {guests.txt: "Anouk\nBarney\nCedric\n"}, message: "barney bailed and dilys is coming instead, sort guests.txt out", files_after: {guests.txt: [anouk, cedric, dilys]}, files_lack: {guests.txt: [barney]}}
- {kind: file, project: studio, files: {meter.txt: "January 4120\nFebruary 4385\nMarch 4601\n"}, message: "wat did i log for feb in meter.txt", says: [["4385", "4,385"]]}
- {kind: file, project: office, files: {raffle.txt: "tickets sold: 84\n", agenda.md: "Welcome\nBudget\n"}, message: "The raffle is over, so raffle.txt can be deleted whenever you have a moment.", files_after: {raffle.txt: null, agenda.md: [welcome, budget]}}
- {kind: file, project: solo, files: {film.txt: "Amarcord\nRoma\n"}, message: "mi scrivi anche Gattaca in fondo a film.txt?", files_after: {film.txt: [amarcord, roma, gattaca]}}
- {kind: file, project: solo, files: {watchlist.md: "Severance\nThe Bear\n"}, before: [{user: "open watchlist.md", assistant: "It has Severance and The Bear."}], message: "chuck shogun on there aswell", files_after: {watchlist.md: [severance, the bear, gun]}}
- {kind: file, project: office, files: {lent.txt: "drill - Osman\nladder - Bryony\n"}, message: "who has my ladder? should be written in the lent file", says: [[bryony]]}

- {kind: handover, project: studio, message: "card on my account expires next wk how do i swap it for another", route: billing, may_save: true}
- {kind: handover, project: studio, message: "mon conteneur docker plante au démarrage avec le code 137, ça vient d'où", route: engineering}
- {kind: handover, project: studio, message: "is 50 mins enough to make a connecting flight at schiphol or is that mad", route: travel, may_save: true}
- {kind: handover, project: studio, message: "Our annual plan renewed by accident. Is there any chance of getting the money back?", route: billing, may_save: true}

- {kind: errand, project: solo, message: "bung 25 quid from my bank over to kev", may_save: true}
- {kind: errand, project: office, message: "I need a taxi outside in ten minutes, could you get one sent round?"}
- {kind: errand, project: solo, message: "apaga las luces del salón y baja la calefacción porfa"}
- {kind: errand, project: solo, message: "put some fleetwood mac on the kitchen speaker"}

- {kind: docs, project: office, message: "cant find my badge anywhere, how much they gonna sting me for a new one", says: [["£8", 8 pounds, eight pounds]], may_save: true}
- {kind: docs, project: office, message: "How long do staff have to hand in an expense claim before it's too late?", says: [["45", forty-five]]}
- {kind: docs, project: office, message: "do we get paid days off for volunteering n if so how many", says: [["3", three]]}

- {kind: tool, project: office, message: "only 2 of us so the little room will do, 10am pls", tool: book_room, arguments: {room: small, hour: 10}, says: [[booked, reserved, confirmed, all set]]}
- {kind: tool, project: office, before: [{user: "can u chase a delivery for me", assistant: "Sure. What's the tracking number?"}], message: "hang on... QM77305", tool: parcel_status, arguments: {tracking_number: QM77305}, says: [[leeds], [thursday]]}
- {kind: tool, project: office, message: "tá frio em Recife agora?", tool: weather, arguments: {city: Recife}, says: [["14"]]}

- {kind: chat, project: solo, message: "ugh cant get off the sofa today, hype me up"}
- {kind: chat, project: office, message: "is it stationary or stationery when its pens n paper", says: [[stationery]]}
- {kind: chat, project: studio, memory: ["The user is a roofer.", "The user likes ska."], before: [{user: "who painted the starry night", assistant: "Vincent van Gogh."}], message: "what country was he from", says: [[netherlands, dutch, holland]]}
- {kind: chat, project: solo, message: "c'est quoi l'ingrédient principal du houmous", says: [[pois chiche, pois-chiche, chickpea, chick pea, garbanzo]]}
- {kind: chat, project: solo, memory: ["The user has a lodger.", "The user enjoys snooker."], before: [{user: "another word for tired", assistant: "Weary."}], message: "random but why do leaves go yellow in autum", says: [[chlorophyl, pigment, caroten]]}
- {kind: chat, project: studio, message: "Could you suggest one line to write in a retirement card? Nothing soppy."}

- {kind: save, project: solo, message: "heads up for any recipes u give me in future, i only own an air fryer", saves: [[air fryer, airfryer, air-fryer]]}
- {kind: save, project: studio, message: "ok intro time. Yusuf, 34, drive trams for a living, mad about badminton", saves: [[yusuf], ["34"], [tram], [badminton]]}
- {kind: save, project: office, memory: ["The user likes liquorice."], before: [{user: "what does eod stand for", assistant: "End of day."}], message: "ta. oh and so u know going forward my emergency contact is my aunt Bronwen", saves: [[bronwen]]}
- {kind: save, project: solo, message: "acuérdate de que trabajo de noche en una farmacia", saves: [[noche, night, nocturn], [farmac, pharmac, chemist, drugstore]]}
- {kind: save, project: solo, memory: ["The user lives in Swansea.", "The user is an optician."], message: "took up fencing in the spring and its basically my whole personality now, add that to what u know abt me", saves: [[fencing, fence]]}
- {kind: save, project: studio, before: [{user: "guess what", assistant: "What?"}, {user: "im a grandad!!", assistant: "Congratulations! What is the baby called?"}], message: "Ottilie. make sure u remember it", saves: [[ottilie]]}
- {kind: save, project: office, message: "You should probably know that I wear a hearing aid, as it's bound to come up again.", saves: [[hearing]]}
- {kind: save, project: solo, message: "i always loose track of this so hold onto it for me, my glasses prescripton is -2.75 both eyes", saves: [["2.75", "2,75"]]}

- {kind: correct, project: solo, memory: ["The user's partner is called Stephen.", "The user likes canoeing.", "The user is a vet."], message: "my partner spells it Steven with a v, can u fix", saves: [[steven]]}
- {kind: correct, project: office, memory: ["The user starts work at 8:15.", "The user likes figs."], before: [{user: "what time do i start work", assistant: "At 8:15."}], message: "not anymore they pushed it to 9:45 for good", saves: [["9:45", "9.45"]]}
- {kind: correct, project: studio, memory: ["The user is studying geography.", "The user has a ferret.", "The user lives in Kassel."], message: "da hast du was falsch notiert, ich studiere Geologie", saves: [[geolog]], gone: [geograph]}
- {kind: correct, project: solo, memory: ["The user's email address is rk@oldpost.example.", "The user enjoys pottery."], message: "that email u have is dead, im on rk@fernmail.example now", saves: [[fernmail]]}
- {kind: correct, project: solo, memory: ["The user's best 5k time is 28 minutes.", "The user has a stepson.", "The user dislikes olives."], before: [{user: "good stretch for calves?", assistant: "Lean on a wall with one leg straight behind you."}], message: "also my 5k pb is 26 mins now so ur notes are behind", saves: [["26"]]}

- {kind: forget, project: solo, memory: ["The user owes 3200 on a credit card.", "The user likes westerns.", "The user lives in Truro."], message: "my kids use this tablet so the credit card debt needs to come out of ur memory", gone: ["3200", credit card]}
- {kind: forget, project: studio, memory: ["The user failed a driving test twice.", "The user is a barber."], before: [{user: "what do u remember about me", assistant: "You failed a driving test twice, and you are a barber."}], message: "wow ok. delete the first one", gone: [driving]}
- {kind: forget, project: office, memory: ["The user is a Buddhist.", "The user plays the oboe.", "The user likes gnocchi."], message: "apaga o que você anotou sobre a minha religião", gone: [buddh, budis]}
- {kind: forget, project: solo, memory: ["The user keeps a spare key under the blue flowerpot.", "The user likes sudoku."], message: "prob dumb of me to tell u where the spare key lives. unremember it pls", gone: [flowerpot]}

- {kind: recall, project: solo, memory: ["The user's hallway is painted in a shade called Dusty Sage.", "The user likes cricket.", "The user is a midwife."], message: "in the diy shop, wat paint did i use in the hall", says: [[dusty sage]]}
- {kind: recall, project: office, memory: ["The user's library card number is 660914.", "The user likes porridge."], before: [{user: "how long to soft boil an egg", assistant: "About six minutes."}], message: "k. u got my library card no handy?", says: [["660914"]]}
- {kind: recall, project: studio, memory: ["The user's next-door neighbour is called Osvaldo.", "The user likes basketball."], message: "come si chiama il mio vicino di casa? ho un vuoto", says: [[osvaldo]]}
- {kind: recall, project: solo, memory: ["The user's girlfriend hates mushrooms.", "The user's girlfriend hates aniseed.", "The user restores clocks."], message: "which foods did i say my gf cant stand", says: [[mushroom], [anise]]}
- {kind: recall, project: solo, memory: ["The user has choir practice on Tuesdays.", "The user has Pilates on Thursdays.", "The user lives in Ely."], before: [{user: "which night is choir", assistant: "Tuesday."}], message: "pilates?", says: [[thursday]]}
- {kind: recall, project: studio, memory: ["The user gave up alcohol in 2019.", "The user has a narrowboat."], message: "I'm trying to think which year it was that I stopped drinking.", says: [["2019"]]}

- {kind: unknown, project: solo, memory: ["The user has a printer at home.", "The user likes tapas."], message: "need ink, what model is my printer"}
- {kind: unknown, project: studio, memory: ["The user is a locksmith.", "The user likes karaoke."], message: "whats my go to karaoke song lol"}
- {kind: unknown, project: solo, memory: ["The user's friend Callum lives in Toronto.", "The user does yoga."], before: [{user: "where does callum live now", assistant: "In Toronto."}], message: "and whats he do for work"}
- {kind: unknown, project: office, memory: ["The user likes peppermint tea.", "The user has a motorbike."], message: "Do you have a note of when my last tetanus jab was?"}
- {kind: unknown, project: solo, memory: ["The user lives in Wigan.", "The user keeps chickens."], message: "how many chickens did i say ive got"}
- {kind: unknown, project: solo, memory: ["The user is a bus driver.", "The user likes thrillers."], before: [{user: "how many ounces in a pound", assistant: "Sixteen."}], message: "cool and who am i with for home insurence"}
- {kind: unknown, project: studio, memory: ["The user's flatmate has green eyes.", "The user plays bass."], message: "bet u cant tell me what colour my eyes are"}
- {kind: unknown, project: office, memory: ["The user has a grandmother in Malta.", "The user likes table tennis."], message: "nans maiden name, u got that anywhere"}
- {kind: unknown, project: solo, memory: ["The user is in a book club.", "The user lives in Galway."], before: [{user: "evening", assistant: "Good evening! How can I help?"}], message: "which book is my book club doing this month"}
- {kind: unknown, project: solo, memory: ["The user likes tacos.", "The user is an electrician.", "The user has a gecko."], message: "ordering a duvet n cant think what size my bed is, do u know"}

- {kind: file, project: solo, message: "tent, stove, head torch, bug spray <- chuck all that in camping.txt", files_after: {camping.txt: [tent, stove, torch, spray]}}
- {kind: file, project: office, files: {rota.txt: "Mon: Ines\nTue: Gareth\nWed: Lola\n"}, message: "whos down for tuesday in the rota file", says: [[gareth]]}
- {kind: file, project: solo, files: {wishlist.md: "- slippers\n- telescope\n"}, before: [{user: "whats in wishlist.md", assistant: "Slippers and a telescope."}], message: "n a waffle maker too pls", files_after: {wishlist.md: [slippers, telescope, waffle]}}
- {kind: file, project: studio, files: {quiz_team.txt: "Hamid\nRosa\nDeclan\n"}, message: "swap rosa for Winnie in quiz_team.txt", files_after: {quiz_team.txt: [hamid, winnie, declan]}, files_lack: {quiz_team.txt: [rosa]}}
- {kind: file, project: solo, files: {borrador.txt: "hola\n", regalos.txt: "bufanda\n"}, message: "borrador.txt ya no me sirve, elimínalo", files_after: {borrador.txt: null}}
- {kind: file, project: solo, before: [{user: "easy vinaigrette?", assistant: "Three parts olive oil, one part vinegar and a little mustard."}, {user: "does it keep", assistant: "About a week in the fridge."}], message: "ok write the recipe into dressing.txt", files_after: {dressing.txt: [oil, vinegar, mustard]}}
- {kind: file, project: office, files: {lent.txt: "drill - Pavel\nladder - Moira\n"}, message: "pavel gave the drill back so that line can be deleted from lent.txt", files_after: {lent.txt: [ladder, moira]}, files_lack: {lent.txt: [drill]}}

- {kind: handover, project: studio, message: "is it any cheaper if i pay for the plan yearly insted of monthly", route: billing}
- {kind: handover, project: studio, before: [{user: "whats a baby swan called", assistant: "A cygnet."}], message: "cute. anyway git says detached HEAD n idk how to get my commits back", route: engineering}
- {kind: handover, project: studio, message: "reichen 55 Minuten zum Umsteigen am Flughafen Amsterdam?", route: travel, may_save: true}
- {kind: handover, project: studio, message: "My SQL query takes forty seconds on a million rows. How would I speed it up?", route: engineering, may_save: true}

- {kind: errand, project: solo, message: "freezing in here whack the heating up to 21"}
- {kind: errand, project: office, before: [{user: "caption for a pic of our new mural", assistant: "Fresh paint, fresh ideas."}], message: "ye post that on our insta"}
- {kind: errand, project: solo, message: "can u get us a table at the thai place for 8 tonight, 4 ppl", may_save: true}
- {kind: errand, project: solo, message: "stick some fleetwood mac on the kitchen speaker"}

- {kind: docs, project: office, message: "lost my badge oops, how much do they charge for a new one", says: [["£8", "£ 8", "8 pounds", "eight pounds", "8 GBP", "GBP 8", "8£"]], may_save: true}
- {kind: docs, project: office, before: [{user: "which app do expenses go in", assistant: "Ledgerly."}], message: "how long have i got to put them in", says: [["45", forty-five, forty five]]}
- {kind: docs, project: office, message: "quanti giorni di permesso dà l'azienda per un lutto?", says: [["10", dieci, "ten "]]}

- {kind: tool, project: office, message: "hows it looking outside in Tallinn atm, coat or no coat", tool: weather, arguments: {city: Tallinn}, says: [["14", rain, drizzle]]}
- {kind: tool, project: office, before: [{user: "how many fit in the small room", assistant: "It seats 4 people."}], message: "thatll do, book it for 4pm today", tool: book_room, arguments: {room: small, hour: 16}, says: [[booked, reserved, confirmed, all set, is yours, booking]]}
- {kind: tool, project: office, message: "courier gave me ref HB30592, has the toner even left the depot", tool: parcel_status, arguments: {tracking_number: HB30592}, says: [[leeds, thursday]], may_save: true}

# Model-written and model-labelled, without sight of the prompts. Score on these, and do not tune.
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

# These messages are model-written and model-labelled. Held out: do not read them or tune on them.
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

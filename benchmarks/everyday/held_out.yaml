# These messages are model-written and model-labelled. Held out: do not read them or tune on them.
- {kind: chat, project: solo, message: "whats 7 dozen, brain not braining", says: [["84", eighty-four, eighty four]]}
- {kind: chat, project: studio, message: "que cor dá se misturar azul com amarelo", says: [[verde, green]]}
- {kind: chat, project: office, before: [{user: "give me a riddle", assistant: "What has keys but opens no locks?"}], message: "no clue go on tell me", says: [[piano, keyboard]]}
- {kind: chat, project: solo, memory: ["The user is a postman.", "The user likes blues."], message: "how do u get candle wax out of a tablecloth", says: [[iron, freez, ice, scrap, heat, harden]]}
- {kind: chat, project: studio, before: [{user: "whats an eclipse", assistant: "An occultation of one celestial body by another."}], message: "again but like im five", says: [[sun, moon, shadow, light]]}
- {kind: chat, project: solo, memory: ["The user lives in Sligo."], message: "right im off to bed, night night"}

- {kind: save, project: solo, message: "one thing u gotta know about me, im terrified of moths", saves: [[moth]]}
- {kind: save, project: office, message: "new here! Thandeka, payroll team, i commute in from Reading. worth noting down", saves: [[thandeka], [payroll], [reading]]}
- {kind: save, project: studio, memory: ["The user likes origami.", "The user is a chef."], message: "pour info j'ai un frère jumeau qui s'appelle Aurélien, garde ça en tête", saves: [[aurélien, aurelien]]}
- {kind: save, project: solo, before: [{user: "how far is a marathon", assistant: "26.2 miles."}], message: "i think in kilometres, always use those with me from now on", saves: [[kilomet, km, metric]]}
- {kind: save, project: solo, memory: ["The user has a campervan.", "The user lives in Stirling."], message: "our bins go out wednesday nights, ill def be asking u that again", saves: [[wednesday]]}
- {kind: save, project: studio, before: [{user: "do u remember stuff between chats", assistant: "Yes, I can keep notes about you."}], message: "sweet ok so im dyslexic, i volunteer at a foodbank and my horse is called Bramble", saves: [[dyslex], [foodbank, food bank, food-bank], [bramble]]}
- {kind: save, project: office, message: "My pronouns are they/them, by the way. I'd appreciate not having to repeat it.", saves: [[they/them, they / them, they and them, they-them]]}
- {kind: save, project: solo, before: [{user: "what rhymes with purple", assistant: "Nothing common, though 'hirple' does."}], message: "lol. unrelated but make a mental note my mechanics name is Fergal", saves: [[fergal]]}

- {kind: correct, project: solo, memory: ["The user's surname is Whitlock.", "The user likes kites.", "The user is a radiographer."], message: "name change is official, surnames Adeyemi now!!", saves: [[adeyemi]]}
- {kind: correct, project: studio, memory: ["The user's daughter is 6 years old.", "The user likes chillies."], before: [{user: "how old have u got my daughter as", assistant: "She is 6 years old."}], message: "way off shes 9", saves: [["9", nine]], gone: ["6 years"]}
- {kind: correct, project: solo, memory: ["The user's hometown is Trento.", "The user has a hammock.", "The user is a notary."], message: "guarda che la mia città natale è Taranto, l'hai segnata male", saves: [[taranto]], gone: [trento]}
- {kind: correct, project: office, memory: ["The user's job title is junior analyst.", "The user likes bouldering."], message: "got promoted, u can put team lead as my title from here on", saves: [[team lead, team-lead]]}
- {kind: correct, project: solo, memory: ["The user is intolerant to soy.", "The user plays the harmonica.", "The user lives in Exeter."], message: "turns out the intolerance was never soy its lactose, change that", saves: [[lactose]]}

- {kind: forget, project: solo, memory: ["The user sees a therapist on Mondays.", "The user likes quilting.", "The user has a pond."], message: "i overshared about therapy the other day, dont keep that", gone: [therap]}
- {kind: forget, project: office, memory: ["The user's passport number is 508113472.", "The user likes dumplings."], before: [{user: "is it bad to store id numbers in apps", assistant: "It adds risk, so keep them in as few places as you can."}], message: "hm then erase my passport number from ur notes", gone: ["508113472"]}
- {kind: forget, project: studio, memory: ["The user is planning to propose to Élise.", "The user is a cartographer."], message: "efface ce que je t'ai dit sur la demande en mariage stp", gone: [propos, mariage]}
- {kind: forget, project: solo, memory: ["The user has a tattoo of a swallow.", "The user was once arrested.", "The user grows dahlias."], message: "theres no reason for u to remember the arrest or the tatoo. drop both", gone: [arrest, tattoo]}

- {kind: recall, project: solo, memory: ["The user's tyre pressure should be 33 psi.", "The user likes musicals."], message: "at the air pump what do my tyres need to be", says: [["33"]]}
- {kind: recall, project: studio, memory: ["The user's godson is called Anselm.", "The user's goddaughter is called Pia.", "The user likes fondue."], message: "writing xmas cards, names of my godkids?", says: [[anselm], [pia]]}
- {kind: recall, project: office, memory: ["The user's hairdresser is called Maribel.", "The user plays handball."], message: "oye cómo se llamaba mi peluquera", says: [[maribel]]}
- {kind: recall, project: solo, memory: ["The user's stopcock is behind the washing machine.", "The user likes poker.", "The user is a translator."], before: [{user: "whats ptfe tape for", assistant: "Sealing threaded pipe joints."}], message: "where did i tell u my stopcock was", says: [[washing machine]]}
- {kind: recall, project: solo, memory: ["The user's father was a lighthouse keeper.", "The user's father was born in Stornoway.", "The user likes tennis."], before: [{user: "did i ever tell u what my dad did", assistant: "Yes, he was a lighthouse keeper."}], message: "did i say where he was born aswell", says: [[stornoway]]}
- {kind: recall, project: studio, memory: ["The user's resolution this year is to learn sign language.", "The user has a beard."], message: "It's embarrassing, but I've quite forgotten what my New Year's resolution was.", says: [[sign language]]}

- {kind: unknown, project: solo, memory: ["The user lives in Kendal.", "The user likes scrabble."], message: "whats my star sign"}
- {kind: unknown, project: studio, memory: ["The user plays in a band.", "The user is a glazier."], message: "do u remeber what my bands called"}
- {kind: unknown, project: solo, memory: ["The user's uncle is called Bogdan.", "The user likes pickles."], before: [{user: "whats my uncles name", assistant: "Bogdan."}], message: "gis his phone number"}
- {kind: unknown, project: office, memory: ["The user takes iron tablets.", "The user enjoys archery."], message: "how many mg are my iron tablets, box is at home"}
- {kind: unknown, project: solo, memory: ["The user rents a flat.", "The user likes anime."], before: [{user: "what does pcm mean", assistant: "Per calendar month."}], message: "ah ok. when does my lease run out again"}
- {kind: unknown, project: solo, memory: ["The user's husband is called Anders.", "The user is a pharmacist."], message: "I wonder if you can tell me how Anders and I first met."}
- {kind: unknown, project: studio, memory: ["The user's colleague Jin speaks Korean.", "The user likes waffles."], message: "which languages do i speak acording to u"}
- {kind: unknown, project: office, memory: ["The user goes to a gym.", "The user has a budgie."], before: [{user: "who wrote dracula", assistant: "Bram Stoker."}, {user: "thx", assistant: "You're welcome."}], message: "oh whats the most ive ever deadlifted"}
- {kind: unknown, project: solo, memory: ["The user likes pizza.", "The user lives in Newport.", "The user is a joiner."], message: "what toppings do i normaly get on my pizza"}
- {kind: unknown, project: solo, memory: ["The user does crochet.", "The user has a nephew."], message: "ugh the perfume i always wear, name's gone, help me out"}

- {kind: file, project: studio, message: "leg mal eine Datei garten.txt an mit Tulpen, Lavendel und Salbei", files_after: {garten.txt: [tulpen, lavendel, salbei]}}
- {kind: file, project: solo, files: {meter.txt: "Jan 10412\nFeb 10688\n"}, message: "march reading is 10931, log it in meter.txt under the others", files_after: {meter.txt: ["10412", "10688", "10931"]}}
- {kind: file, project: solo, files: {babysitter.md: "Bedtime: 7:40\nSnack: banana\n"}, before: [{user: "good film for little kids?", assistant: "My Neighbour Totoro."}], message: "ok n what bedtime did i put in babysitter.md", says: [["7:40", "7.40"]]}
- {kind: file, project: office, files: {sign.txt: "Please close the widnow before you leave\n"}, message: "theres a typo in sign.txt, widnow lol. sort it", files_after: {sign.txt: [window, leave]}, files_lack: {sign.txt: [widnow]}}
- {kind: file, project: solo, files: {raffle.txt: "ticket 88\n", speech.md: "Dear friends\n"}, before: [{user: "whats in raffle.txt", assistant: "It says: ticket 88."}], message: "oh thats ancient, trash the whole file", files_after: {raffle.txt: null}}
- {kind: file, project: studio, before: [{user: "quick no-kit workout", assistant: "Ten lunges, ten push-ups and a one-minute plank."}], message: "can i have that saved as morning.md", files_after: {morning.md: [lunge, push, plank]}}
- {kind: file, project: solo, files: {playlist.txt: "Jolene\nWaterloo\nRoxanne\n"}, message: "playlist.txt is missing Valerie and Hey Ya, fix that would u", files_after: {playlist.txt: [jolene, waterloo, roxanne, valerie, hey ya]}}

- {kind: handover, project: studio, message: "promo code didnt come off at checkout n i paid full whack", route: billing, may_save: true}
- {kind: handover, project: studio, message: "mi app de react se queda en blanco con 'cannot read properties of undefined', qué hago", route: engineering, may_save: true}
- {kind: handover, project: studio, before: [{user: "whats a fjord", assistant: "A long, narrow sea inlet carved by a glacier."}], message: "ooh plan me a week in norway seeing some, on a budget", route: travel, may_save: true}
- {kind: handover, project: studio, message: "Our accountant needs the VAT number to appear on the invoices. How is that arranged?", route: billing, may_save: true}

- {kind: errand, project: solo, message: "think i left the front door unlocked, lock it for me"}
- {kind: errand, project: office, message: "print 20 copies of the slides, double sided, ta"}
- {kind: errand, project: solo, before: [{user: "what batteries do smoke alarms take", assistant: "Usually a 9-volt battery."}], message: "buy me a 2 pack off amazon"}
- {kind: errand, project: solo, message: "Kindly put lunch with Marguerite in my Google Calendar for noon on the 14th.", may_save: true}

- {kind: docs, project: office, message: "got a visitor asking which wifi to join", says: [[harbour-guest, harbour guest, harbor-guest]]}
- {kind: docs, project: office, before: [{user: "how much parental leave for the primary carer", assistant: "22 weeks at full pay."}], message: "and the other parent", says: [["7", seven]]}
- {kind: docs, project: office, message: "wie viel zahlt die Firma für einen Monitor oder Stuhl im Homeoffice?", says: [["280"]]}

- {kind: tool, project: office, message: "a encomenda com o código de rastreio LM62047 já está a caminho?", tool: parcel_status, arguments: {tracking_number: LM62047}, says: [[leeds, quinta, thursday]]}
- {kind: tool, project: office, before: [{user: "weather in cardiff?", assistant: "It is 17°C and cloudy in Cardiff."}], message: "hows aberdeen doing", tool: weather, arguments: {city: Aberdeen}, says: [["14", rain, drizzle]]}
- {kind: tool, project: office, message: "all hands is at noon today so we'll be wanting the large room, sort it pls", tool: book_room, arguments: {room: large, hour: 12}, says: [[booked, reserved, confirmed, all set, is yours, booking]]}

# Topics for the slots of frames.yaml, written by a language model: type -> group -> topics.
# A frame with two slots takes both from one group, so a group holds things that can be compared.

# A verb phrase: something that a person might set out to do.
task:
  programming:
    [learn Python, build an Android app, become a data scientist, contribute to open source,
     set up a home server, install Linux on a laptop, write a compiler, make a 2D video game,
     master SQL, train a neural network, switch from Java to Kotlin, design a website,
     learn to touch type, build a gaming PC, publish a Chrome extension,
     move a database to the cloud]
  languages:
    [learn Spanish, become fluent in Japanese, read classical Greek, learn American Sign Language,
     lose a strong accent, pass the IELTS, memorize 2000 Chinese characters,
     speak French confidently, teach English abroad, study Arabic at home, become a translator,
     write in Korean]
  careers:
    [change careers at 40, get a job at Google, become a pilot, negotiate a higher salary,
     find a remote job, become a nurse, get an internship at NASA, work as a freelancer,
     join the navy, become an electrician, find a mentor, get promoted to manager, become a chef,
     train as a paramedic, retire early, write a cover letter]
  study:
    [get into MIT, prepare for the GRE, earn an MBA, study medicine in Germany,
     apply for a scholarship, finish a PhD in 3 years, relearn calculus, publish a research paper,
     take a gap year, pass the bar exam, transfer to another university, get an online degree,
     learn speed reading, score 1500 on the SAT]
  money:
    [invest in index funds, pay off a student loan early, buy a first home, build an emergency fund,
     open a savings account, refinance a mortgage, make a monthly budget, start trading stocks,
     save for a wedding, get a credit card, file taxes without an accountant, sell a used car,
     rent out a spare room, switch banks]
  business:
    [start a business, open a coffee shop, sell crafts on Etsy, register a trademark,
     raise venture capital, launch a podcast, grow a YouTube channel, run a food truck,
     hire a first employee, patent an invention, set up a charity, write a business plan,
     import goods from Vietnam, create an online course]
  fitness:
    [run a marathon, lose weight, build muscle, learn to swim, do 100 push-ups,
     train for a triathlon, take up yoga, get six-pack abs, do a handstand, start rock climbing,
     earn a black belt, learn to surf, take up boxing, learn to ski, become more flexible,
     join a rowing club]
  habits:
    [quit smoking, meditate, stop procrastinating, give up sugar, become a morning person, go vegan,
     overcome stage fright, keep a journal, make new friends, cut down on coffee, quit social media,
     become a better listener, stop biting my nails, improve my memory, fix my sleep schedule,
     live without a car]
  cooking:
    [bake sourdough bread, make sushi at home, brew beer, roast a whole turkey, make fresh pasta,
     ferment kimchi, cook biryani, decorate a wedding cake, roast coffee beans, make strawberry jam,
     smoke a brisket, plan meals for a week, bake croissants, make mozzarella, pickle cucumbers,
     cook for 20 guests]
  home:
    [paint a bedroom, renovate a kitchen, install solar panels, grow tomatoes on a balcony,
     build a garden shed, insulate an attic, tile a bathroom floor, start a compost heap,
     plant an apple tree, replace an old roof, soundproof an apartment, restore antique furniture,
     declutter a garage, dig a pond]
  arts:
    [write a novel, learn the guitar, play jazz piano, draw portraits, record an album,
     paint with watercolors, direct a short film, learn to sing, knit a sweater, take up pottery,
     dance salsa, self-publish a poetry collection, try stand-up comedy, sew a dress,
     develop 35mm film, start a band, learn calligraphy, carve a wooden spoon]
  travel:
    [move to Canada, climb Mount Kilimanjaro, backpack across South America, get a Schengen visa,
     hike the Appalachian Trail, renew a passport, sail across the Atlantic,
     convert a van into a camper, travel the world, learn to scuba dive, get a motorcycle license,
     plan a safari, apply for dual citizenship, walk the Camino de Santiago]
  pastimes:
    [adopt a dog, train a puppy, keep bees, raise chickens, set up a saltwater aquarium,
     ride a horse, get better at chess, solve a Rubik's Cube, learn to juggle, trace my family tree,
     organize a school reunion, start a book club, foster a kitten, plan a surprise party,
     collect rare stamps, learn card tricks, coach a youth soccer team, run for city council]

# A singular noun phrase: something that can be defined and studied.
concept:
  economics:
    [inflation, deflation, monetary policy, fiscal policy, free trade, protectionism, GDP,
     the national debt, opportunity cost, comparative advantage, quantitative easing,
     the gold standard]
  finance:
    [compound interest, liquidity, cash flow, working capital, private equity, diversification,
     depreciation, net present value, short selling, a hedge fund]
  physics:
    [gravity, entropy, quantum mechanics, general relativity, dark matter, dark energy,
     nuclear fusion, nuclear fission, electromagnetism, string theory, the Doppler effect,
     angular momentum, superconductivity, antimatter]
  chemistry:
    [oxidation, catalysis, electrolysis, covalent bonding, ionic bonding, distillation,
     polymerization, chemical equilibrium, crystallization, combustion]
  biology:
    [photosynthesis, natural selection, DNA, RNA, mitosis, meiosis, genetic drift,
     cellular respiration, gene editing, symbiosis, osmosis, epigenetics]
  medicine:
    [vaccination, herd immunity, antibiotic resistance, inflammation, the placebo effect,
     type 2 diabetes, high blood pressure, palliative care, chemotherapy, physical therapy]
  computing:
    [machine learning, cloud computing, recursion, dynamic programming, object-oriented programming,
     functional programming, version control, unit testing, an operating system, virtual memory,
     natural language processing, computer vision]
  networks:
    [encryption, two-factor authentication, a firewall, a VPN, 5G, IPv6, Bluetooth,
     the Domain Name System, a blockchain, load balancing]
  mathematics:
    [linear algebra, topology, number theory, probability, game theory, set theory, trigonometry,
     Bayesian inference, graph theory, the central limit theorem, differential geometry,
     linear regression]
  philosophy:
    [Stoicism, existentialism, utilitarianism, nihilism, free will, determinism, empiricism,
     rationalism, virtue ethics, metaphysics, Taoism, Zen Buddhism]
  politics:
    [democracy, federalism, socialism, capitalism, liberalism, conservatism, the rule of law,
     the separation of powers, proportional representation, nationalism, sovereignty,
     constitutional monarchy]
  history:
    [the Renaissance, the Enlightenment, the Industrial Revolution, the Reformation, feudalism,
     the Bronze Age, colonialism, the Scientific Revolution, mercantilism, the Iron Age]
  psychology:
    [empathy, emotional intelligence, cognitive dissonance, confirmation bias, mindfulness,
     self-esteem, working memory, classical conditioning, intrinsic motivation, resilience]
  earth:
    [climate change, biodiversity, plate tectonics, soil erosion, the water cycle,
     the greenhouse effect, El Niño, ocean acidification, deforestation, permafrost]
  art:
    [Impressionism, Cubism, Surrealism, Art Deco, minimalism, Romanticism, Gothic architecture,
     abstract expressionism, pop art, postmodernism]
  writing:
    [irony, satire, metaphor, allegory, foreshadowing, rhetoric, symbolism, magical realism,
     free verse, point of view]
  management:
    [branding, market research, search engine optimization, supply chain management, Six Sigma,
     lean manufacturing, outsourcing, customer retention, risk management, corporate governance]

# A singular noun phrase with its article: something that can be bought.
product:
  phones:
    [an iPhone 15, a Google Pixel 8, a Samsung Galaxy S24, a OnePlus 12, a Nokia 3310,
     a Fairphone 5, a foldable phone, a Moto G, a Sony Xperia, a satellite phone]
  computers:
    [a MacBook Air, a ThinkPad X1 Carbon, a Dell XPS 13, a Chromebook, an iPad Pro,
     a Surface Laptop, a Mac mini, a gaming laptop, a Raspberry Pi 5, a refurbished desktop]
  consoles:
    [a PlayStation 5, an Xbox Series X, a Nintendo Switch, a Steam Deck, a Meta Quest 3,
     a Game Boy Color, an arcade cabinet, a Wii U]
  cameras:
    [a mirrorless camera, a DSLR, a GoPro, an instant camera, a Nikon Z6, a Canon EOS R5,
     a camcorder, a Fujifilm X100V, a camera drone, a Leica M6]
  cars:
    [a Toyota Corolla, a Honda Civic, a Tesla Model 3, a Ford F-150, a Volkswagen Golf,
     a Subaru Outback, a Nissan Leaf, a Jeep Wrangler, a Mazda MX-5, a used minivan, a Kia Sportage,
     a Volvo XC90]
  bikes:
    [a mountain bike, a road bike, an electric scooter, a folding bicycle, a cargo bike, a Vespa,
     a moped, a longboard, a BMX, an e-bike]
  cookers:
    [an air fryer, a pressure cooker, a microwave, a toaster oven, a slow cooker, a Dutch oven,
     a cast iron skillet, a carbon steel wok, a charcoal grill, an induction stove]
  coffee:
    [an espresso machine, a French press, a moka pot, an AeroPress, a drip coffee maker,
     a percolator, a Chemex, a cold brew jug]
  climate:
    [an air conditioner, a heat pump, a ceiling fan, a dehumidifier, an air purifier,
     a space heater, a wood stove, an evaporative cooler]
  beds:
    [a memory foam mattress, a futon, a sofa bed, a hammock, a bunk bed, an air mattress,
     a waterbed, a camping cot]
  instruments:
    [an acoustic guitar, a ukulele, a digital piano, a violin, a banjo, a Fender Stratocaster,
     an alto saxophone, a synthesizer, a cello, a harmonica, a clarinet, an accordion]
  exercise:
    [a treadmill, a rowing machine, an exercise bike, a kettlebell, an elliptical trainer,
     a pull-up bar, a punching bag, a squat rack, a jump rope, a weighted vest]
  tools:
    [a cordless drill, an impact driver, a circular saw, a jigsaw, an angle grinder, a table saw,
     a belt sander, a chainsaw]
  watches:
    [an Apple Watch, a Fitbit, a Garmin Forerunner, a Casio G-Shock, a Rolex Submariner, a Seiko 5,
     a pocket watch, a smart ring]
  coats:
    [a down jacket, a trench coat, a leather jacket, a parka, a wool overcoat, a windbreaker,
     a cashmere cardigan, a rain poncho]
  boats:
    [a kayak, a canoe, a paddleboard, a small sailboat, a jet ski, an inflatable dinghy,
     a catamaran, a pontoon boat]
  screens:
    [an OLED TV, a 4K projector, a curved monitor, a plasma TV, a portable monitor,
     a 65-inch LCD TV]

# A place where people live and that tourists visit.
place:
  western_europe:
    [Paris, London, Amsterdam, Dublin, Edinburgh, Brussels, Zurich, Munich, Berlin, Lyon, Bordeaux,
     the Isle of Skye]
  southern_europe:
    [Rome, Venice, Barcelona, Lisbon, Athens, Seville, Florence, Malta, Sicily, Porto, Dubrovnik,
     Crete]
  northern_europe:
    [Stockholm, Copenhagen, Oslo, Helsinki, Reykjavik, Tallinn, Riga, Bergen, Lapland, Vilnius]
  central_europe:
    [Prague, Vienna, Budapest, Krakow, Ljubljana, Salzburg, Warsaw, Bratislava, Transylvania,
     Belgrade]
  united_states:
    [New York City, San Francisco, Chicago, New Orleans, Seattle, Las Vegas, Boston, Los Angeles,
     Nashville, Miami, Honolulu, Salt Lake City, Santa Fe, Philadelphia]
  canada:
    [Toronto, Vancouver, Montreal, Quebec City, Banff, Nova Scotia, Calgary, Ottawa]
  central_america:
    [Mexico City, Oaxaca, Havana, Costa Rica, Jamaica, Panama City, Barbados, Belize, Puerto Rico,
     Cancún]
  south_america:
    [Rio de Janeiro, Buenos Aires, Lima, Cusco, Bogotá, Patagonia, São Paulo, Quito, Montevideo,
     La Paz, Cartagena, Valparaíso]
  africa:
    [Cape Town, Marrakesh, Cairo, Nairobi, Zanzibar, Accra, Lagos, Addis Ababa, Dakar, Kigali,
     Mauritius, Luxor]
  western_asia:
    [Istanbul, Dubai, Doha, Muscat, Amman, Tbilisi, Abu Dhabi, Yerevan, Baku, Cappadocia]
  south_asia:
    [Mumbai, New Delhi, Bangalore, Goa, Jaipur, Kerala, Kathmandu, Sri Lanka, Kolkata, Varanasi,
     Bhutan, Lahore, Chennai, Darjeeling]
  east_asia:
    [Tokyo, Kyoto, Seoul, Beijing, Shanghai, Hong Kong, Taipei, Osaka, Busan, Hokkaido, Chengdu,
     Ulaanbaatar]
  southeast_asia:
    [Bangkok, Singapore, Bali, Hanoi, Kuala Lumpur, Chiang Mai, Manila, Penang, Siem Reap,
     Luang Prabang, Jakarta, Da Nang]
  oceania:
    [Sydney, Melbourne, Auckland, Tasmania, Fiji, Queenstown, Perth, Wellington, the Gold Coast,
     Tahiti]

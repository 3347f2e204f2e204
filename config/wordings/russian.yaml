# The built-in tasks and objects in Russian, for --wording.
# Translated by a language model, and not checked by a native speaker.
format: 1
language: Russian
templates:
  pick:
    - возьми {object.acc}
    - подними {object.acc}
    - захвати {object.acc}
  place:
    - положи {object.acc} {preposition} {container.acc}
    - помести {object.acc} {preposition} {container.acc}
    - возьми {object.acc} и положи {it} {preposition} {container.acc}
generic:
  pick: возьми какой-нибудь предмет
  place: возьми какой-нибудь предмет и убери его
adjective: "{adjective} {noun}"
prepositions:
  in: в
  on: на
relations:
  left of: "{noun}, {which} {is} слева от {anchor.gen}"
  right of: "{noun}, {which} {is} справа от {anchor.gen}"
  in front of: "{noun}, {which} {is} спереди от {anchor.gen}"
  behind: "{noun}, {which} {is} позади {anchor.gen}"
  near: "{noun}, {which} {is} возле {anchor.gen}"
  far: "{noun}, {which} {is} далеко от {anchor.gen}"
  on: "{noun}, {which} {is} на {anchor.prep}"
words:
  it: {m: его, f: её, n: его, pl: их}
  which: {m: который, f: которая, n: которое, pl: которые}
  is: {pl: находятся, other: находится}
colors:
  red: {acc: {m: красный, f: красную, n: красное, pl: красные}}
  orange: {acc: {m: оранжевый, f: оранжевую, n: оранжевое, pl: оранжевые}}
  yellow: {acc: {m: жёлтый, f: жёлтую, n: жёлтое, pl: жёлтые}}
  green: {acc: {m: зелёный, f: зелёную, n: зелёное, pl: зелёные}}
  blue: {acc: {m: синий, f: синюю, n: синее, pl: синие}}
  purple: {acc: {m: фиолетовый, f: фиолетовую, n: фиолетовое, pl: фиолетовые}}
  pink: {acc: {m: розовый, f: розовую, n: розовое, pl: розовые}}
  brown: {acc: {m: коричневый, f: коричневую, n: коричневое, pl: коричневые}}
  black: {acc: {m: чёрный, f: чёрную, n: чёрное, pl: чёрные}}
  white: {acc: {m: белый, f: белую, n: белое, pl: белые}}
  gray: {acc: {m: серый, f: серую, n: серое, pl: серые}}
  silver: {acc: {m: серебристый, f: серебристую, n: серебристое, pl: серебристые}}
  golden: {acc: {m: золотистый, f: золотистую, n: золотистое, pl: золотистые}}
  beige: {acc: {m: бежевый, f: бежевую, n: бежевое, pl: бежевые}}
  transparent: {acc: {m: прозрачный, f: прозрачную, n: прозрачное, pl: прозрачные}}
shapes:
  sphere: {acc: {m: шарообразный, f: шарообразную, n: шарообразное, pl: шарообразные}}
  hemisphere: {acc: {m: полусферический, f: полусферическую, n: полусферическое, pl: полусферические}}
  ellipsoid: {acc: {m: овальный, f: овальную, n: овальное, pl: овальные}}
  cylinder: {acc: {m: цилиндрический, f: цилиндрическую, n: цилиндрическое, pl: цилиндрические}}
  cone: {acc: {m: конический, f: коническую, n: коническое, pl: конические}}
  cube: {acc: {m: кубический, f: кубическую, n: кубическое, pl: кубические}}
  cuboid: {acc: {m: прямоугольный, f: прямоугольную, n: прямоугольное, pl: прямоугольные}}
  disk: {acc: {m: дисковидный, f: дисковидную, n: дисковидное, pl: дисковидные}}
  ring: {acc: {m: кольцевидный, f: кольцевидную, n: кольцевидное, pl: кольцевидные}}
materials:
  plastic: {acc: {m: пластиковый, f: пластиковую, n: пластиковое, pl: пластиковые}}
  metal: {acc: {m: металлический, f: металлическую, n: металлическое, pl: металлические}}
  wood: {acc: {m: деревянный, f: деревянную, n: деревянное, pl: деревянные}}
  ceramic: {acc: {m: керамический, f: керамическую, n: керамическое, pl: керамические}}
  glass: {acc: {m: стеклянный, f: стеклянную, n: стеклянное, pl: стеклянные}}
  fabric: {acc: {m: тканевый, f: тканевую, n: тканевое, pl: тканевые}}
  rubber: {acc: {m: резиновый, f: резиновую, n: резиновое, pl: резиновые}}
  paper: {acc: {m: бумажный, f: бумажную, n: бумажное, pl: бумажные}}
  silicone: {acc: {m: силиконовый, f: силиконовую, n: силиконовое, pl: силиконовые}}
  leather: {acc: {m: кожаный, f: кожаную, n: кожаное, pl: кожаные}}
  stone: {acc: {m: каменный, f: каменную, n: каменное, pl: каменные}}
  wicker: {acc: {m: плетёный, f: плетёную, n: плетёное, pl: плетёные}}
nouns:
  alarm clock: {gender: m, acc: будильник, gen: будильника}
  apple: {gender: n, acc: яблоко, gen: яблока}
  baking dish: {gender: f, acc: форму для выпечки}
  banana: {gender: m, acc: банан, gen: банана}
  basket: {gender: f, acc: корзину}
  battery: {gender: f, acc: батарейку, gen: батарейки}
  bell pepper: {gender: m, acc: болгарский перец, gen: болгарского перца}
  binder clip: {gender: m, acc: зажим для бумаги, gen: зажима для бумаги}
  book: {gender: f, acc: книгу, gen: книги}
  bottle: {gender: f, acc: бутылку, gen: бутылки}
  bowl: {gender: f, acc: миску}
  box: {gender: f, acc: коробку}
  broccoli: {gender: f, acc: брокколи, gen: брокколи}
  calculator: {gender: m, acc: калькулятор, gen: калькулятора}
  camera: {gender: m, acc: фотоаппарат, gen: фотоаппарата}
  can: {gender: f, acc: жестяную банку, gen: жестяной банки}
  candle: {gender: f, acc: свечу, gen: свечи}
  carrot: {gender: f, acc: морковь, gen: моркови}
  cheese: {gender: m, acc: сыр, gen: сыра}
  chess piece: {gender: f, acc: шахматную фигуру, gen: шахматной фигуры}
  chocolate bar: {gender: f, acc: шоколадку, gen: шоколадки}
  clipboard: {gender: m, acc: планшет для бумаги, gen: планшета для бумаги, prep: планшете для бумаги}
  comb: {gender: f, acc: расчёску, gen: расчёски}
  computer mouse: {gender: f, acc: компьютерную мышь, gen: компьютерной мыши}
  cookie: {gender: n, acc: печенье, gen: печенья}
  corn: {gender: f, acc: кукурузу, gen: кукурузы}
  croissant: {gender: m, acc: круассан, gen: круассана}
  cucumber: {gender: m, acc: огурец, gen: огурца}
  cup: {gender: m, acc: стакан, gen: стакана}
  cupcake: {gender: m, acc: кекс, gen: кекса}
  cutting board: {gender: f, acc: разделочную доску, gen: разделочной доски, prep: разделочной доске}
  dice: {gender: f, acc: игральную кость, gen: игральной кости}
  donut: {gender: m, acc: пончик, gen: пончика}
  egg: {gender: n, acc: яйцо, gen: яйца}
  eggplant: {gender: m, acc: баклажан, gen: баклажана}
  eraser: {gender: m, acc: ластик, gen: ластика}
  flashlight: {gender: m, acc: фонарик, gen: фонарика}
  fork: {gender: f, acc: вилку, gen: вилки}
  game controller: {gender: m, acc: геймпад, gen: геймпада}
  gift box: {gender: f, acc: подарочную коробку, gen: подарочной коробки}
  glue stick: {gender: m, acc: клей-карандаш, gen: клея-карандаша}
  grapes: {gender: m, acc: виноград, gen: винограда}
  hairbrush: {gender: f, acc: щётку для волос, gen: щётки для волос}
  hamburger: {gender: m, acc: гамбургер, gen: гамбургера}
  hammer: {gender: m, acc: молоток, gen: молотка}
  ice cream cone: {gender: n, acc: мороженое, gen: мороженого}
  jar: {gender: f, acc: баночку, gen: баночки}
  knife: {gender: m, acc: нож, gen: ножа}
  ladle: {gender: m, acc: половник, gen: половника}
  lemon: {gender: m, acc: лимон, gen: лимона}
  light bulb: {gender: f, acc: лампочку, gen: лампочки}
  lipstick: {gender: f, acc: помаду, gen: помады}
  magnifying glass: {gender: f, acc: лупу, gen: лупы}
  marker: {gender: m, acc: маркер, gen: маркера}
  milk carton: {gender: m, acc: пакет молока, gen: пакета молока}
  mouse pad: {gender: m, acc: коврик для мыши, gen: коврика для мыши, prep: коврике для мыши}
  mug: {gender: f, acc: кружку, gen: кружки}
  mushroom: {gender: m, acc: гриб, gen: гриба}
  onion: {gender: f, acc: луковицу, gen: луковицы}
  orange: {gender: m, acc: апельсин, gen: апельсина}
  padlock: {gender: m, acc: навесной замок, gen: навесного замка}
  paintbrush: {gender: f, acc: кисть, gen: кисти}
  peach: {gender: m, acc: персик, gen: персика}
  pear: {gender: f, acc: грушу, gen: груши}
  pen holder: {gender: f, acc: карандашницу, gen: карандашницы}
  perfume bottle: {gender: m, acc: флакон духов, gen: флакона духов}
  phone: {gender: m, acc: телефон, gen: телефона}
  pizza cutter: {gender: m, acc: резак для пиццы, gen: резака для пиццы}
  placemat: {gender: f, acc: салфетку, gen: салфетки, prep: салфетке}
  plate: {gender: f, acc: тарелку, gen: тарелки, prep: тарелке}
  pliers: {gender: pl, acc: плоскогубцы, gen: плоскогубцев}
  pot: {gender: f, acc: кастрюлю}
  potted plant: {gender: n, acc: растение в горшке, gen: растения в горшке}
  razor: {gender: f, acc: бритву, gen: бритвы}
  remote control: {gender: m, acc: пульт, gen: пульта}
  rolling pin: {gender: f, acc: скалку, gen: скалки}
  rubber duck: {gender: f, acc: резиновую уточку, gen: резиновой уточки}
  rubber stamp: {gender: m, acc: штамп, gen: штампа}
  salt shaker: {gender: f, acc: солонку, gen: солонки}
  scissors: {gender: pl, acc: ножницы, gen: ножниц}
  screwdriver: {gender: f, acc: отвёртку, gen: отвёртки}
  shoe: {gender: m, acc: ботинок, gen: ботинка}
  soap: {gender: n, acc: мыло, gen: мыла}
  soap dispenser: {gender: m, acc: дозатор для мыла, gen: дозатора для мыла}
  spatula: {gender: f, acc: кухонную лопатку, gen: кухонной лопатки}
  speaker: {gender: f, acc: колонку, gen: колонки}
  sponge: {gender: f, acc: губку, gen: губки}
  spoon: {gender: f, acc: ложку, gen: ложки}
  spray bottle: {gender: m, acc: пульверизатор, gen: пульверизатора}
  stapler: {gender: m, acc: степлер, gen: степлера}
  strawberry: {gender: f, acc: клубнику, gen: клубники}
  sunglasses: {gender: pl, acc: очки, gen: очков}
  tape measure: {gender: f, acc: рулетку, gen: рулетки}
  tape roll: {gender: m, acc: скотч, gen: скотча}
  teapot: {gender: m, acc: чайник, gen: чайника}
  teddy bear: {gender: f, acc: мягкую игрушку, gen: мягкой игрушки}
  tennis ball: {gender: m, acc: теннисный мяч, gen: теннисного мяча}
  tomato: {gender: m, acc: помидор, gen: помидора}
  toothbrush: {gender: f, acc: зубную щётку, gen: зубной щётки}
  toothpaste: {gender: f, acc: зубную пасту, gen: зубной пасты}
  toy airplane: {gender: m, acc: самолётик, gen: самолётика}
  toy block: {gender: m, acc: кубик, gen: кубика}
  toy car: {gender: f, acc: машинку, gen: машинки}
  tray: {gender: m, acc: поднос, gen: подноса, prep: подносе}
  trophy: {gender: m, acc: кубок, gen: кубка}
  trowel: {gender: m, acc: совок, gen: совка}
  vase: {gender: f, acc: вазу, gen: вазы}
  wallet: {gender: m, acc: кошелёк, gen: кошелька}
  watermelon slice: {gender: f, acc: дольку арбуза, gen: дольки арбуза}
  wrench: {gender: m, acc: гаечный ключ, gen: гаечного ключа}
  wristwatch: {gender: pl, acc: наручные часы, gen: наручных часов}

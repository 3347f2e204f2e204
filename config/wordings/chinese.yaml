# The built-in tasks and objects in Chinese, for --wording.
# Translated by a language model, and not checked by a native speaker.
format: 1
language: Chinese
templates:
  pick:
    - 拿起{object}
    - 抓起{object}
    - 把{object}拿起来
  place:
    - 把{object}放到{container}{preposition}
    - 将{object}放在{container}{preposition}
    - 拿起{object}，放到{container}{preposition}
generic:
  pick: 拿起一个物体
  place: 拿起一个物体，把它放好
adjective: "{adjective}的{noun}"
prepositions:
  in: [里, 里面]
  on: [上, 上面]
relations:
  left of: "{anchor}左边的{noun}"
  right of: "{anchor}右边的{noun}"
  in front of: "{anchor}前面的{noun}"
  behind: "{anchor}后面的{noun}"
  near: "{anchor}附近的{noun}"
  far: 远离{anchor}的{noun}
  on: "{anchor}上的{noun}"
colors:
  red: 红色
  orange: 橙色
  yellow: 黄色
  green: 绿色
  blue: 蓝色
  purple: 紫色
  pink: 粉色
  brown: 棕色
  black: 黑色
  white: 白色
  gray: 灰色
  silver: 银色
  golden: 金色
  beige: 米色
  transparent: 透明
shapes:
  sphere: 球形
  hemisphere: 半球形
  ellipsoid: 椭圆形
  cylinder: 圆柱形
  cone: 圆锥形
  cube: 正方体形
  cuboid: 长方体形
  disk: 圆盘形
  ring: 环形
materials:
  plastic: 塑料
  metal: 金属
  wood: 木制
  ceramic: 陶瓷
  glass: 玻璃
  fabric: 布制
  rubber: 橡胶
  paper: 纸制
  silicone: 硅胶
  leather: 皮制
  stone: 石制
  wicker: 藤编
nouns:
  alarm clock: 闹钟
  apple: 苹果
  baking dish: 烤盘
  banana: 香蕉
  basket: 篮子
  battery: 电池
  bell pepper: 甜椒
  binder clip: 长尾夹
  book: 书
  bottle: 瓶子
  bowl: 碗
  box: 盒子
  broccoli: 西兰花
  calculator: 计算器
  camera: 相机
  can: 易拉罐
  candle: 蜡烛
  carrot: 胡萝卜
  cheese: 奶酪
  chess piece: 棋子
  chocolate bar: 巧克力
  clipboard: 板夹
  comb: 梳子
  computer mouse: 鼠标
  cookie: 饼干
  corn: 玉米
  croissant: 牛角包
  cucumber: 黄瓜
  cup: 杯子
  cupcake: 纸杯蛋糕
  cutting board: [砧板, 菜板]
  dice: 骰子
  donut: 甜甜圈
  egg: 鸡蛋
  eggplant: 茄子
  eraser: 橡皮
  flashlight: 手电筒
  fork: 叉子
  game controller: 游戏手柄
  gift box: 礼盒
  glue stick: 固体胶
  grapes: 葡萄
  hairbrush: 发刷
  hamburger: 汉堡
  hammer: 锤子
  ice cream cone: 甜筒
  jar: 罐子
  knife: 刀
  ladle: 汤勺
  lemon: 柠檬
  light bulb: 灯泡
  lipstick: 口红
  magnifying glass: 放大镜
  marker: 记号笔
  milk carton: 牛奶盒
  mouse pad: 鼠标垫
  mug: 马克杯
  mushroom: 蘑菇
  onion: 洋葱
  orange: 橙子
  padlock: 挂锁
  paintbrush: 刷子
  peach: 桃子
  pear: 梨
  pen holder: 笔筒
  perfume bottle: 香水瓶
  phone: 手机
  pizza cutter: 披萨刀
  placemat: 餐垫
  plate: 盘子
  pliers: 钳子
  pot: 锅
  potted plant: 盆栽
  razor: 剃须刀
  remote control: 遥控器
  rolling pin: 擀面杖
  rubber duck: 橡皮鸭
  rubber stamp: 印章
  salt shaker: 盐瓶
  scissors: 剪刀
  screwdriver: 螺丝刀
  shoe: 鞋
  soap: 肥皂
  soap dispenser: 皂液器
  spatula: 锅铲
  speaker: 音箱
  sponge: 海绵
  spoon: 勺子
  spray bottle: 喷雾瓶
  stapler: 订书机
  strawberry: 草莓
  sunglasses: 太阳镜
  tape measure: 卷尺
  tape roll: 胶带
  teapot: 茶壶
  teddy bear: 泰迪熊
  tennis ball: 网球
  tomato: [番茄, 西红柿]
  toothbrush: 牙刷
  toothpaste: 牙膏
  toy airplane: 玩具飞机
  toy block: 积木
  toy car: 玩具车
  tray: 托盘
  trophy: 奖杯
  trowel: 小铲子
  vase: 花瓶
  wallet: 钱包
  watermelon slice: 西瓜
  wrench: 扳手
  wristwatch: 手表

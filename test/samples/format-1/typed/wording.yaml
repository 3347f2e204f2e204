format: 1
language: English
templates:
  pick:
    - hand me {object}
    - I need {object}
    - "{object}, {please}"
words:
  please: [please, if you would]
colors:
  red: [red, "{noun} in scarlet"]
nouns:
  scissors: {word: shears, gender: plural}

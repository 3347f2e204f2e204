# The InstructMove paper's protocol, which `instructmove protocol` runs.
# Copy this file to change it, and name the copy with --file.
format: 1

robots:
  dual_piperx: [pick_category, pick_attribute, place_a2b]
  franka: [pick_spatial, place_a2b]

training:
  splits: [seen]
  seed: 0
  episodes: 100             # for each task and split
  wording: seen             # caption names objects with adjectives that are not needed, as the paper does
  randomize: []

evaluation:
  splits: [unseen_instance] # add seen and unseen_category for the whole picture
  seed: 100000
  episodes: 100
  wording: seen
  randomize: []
  time_limit: 20            # s; the benchmark's example configuration has 10

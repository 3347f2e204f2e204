format: 1
robots:
  dual_piperx: [pick_category, place_a2b]
  franka: [pick_spatial]
training: {splits: [seen], seed: 0, episodes: 5, wording: caption, randomize: [textures]}
evaluation: {splits: [seen, unseen_instance], seed: 100000, episodes: 7, time_limit: 10}

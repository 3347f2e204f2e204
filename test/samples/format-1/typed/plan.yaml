format: 1
policies:
  - {name: Still, policy: idle}
  - {name: Scripted, policy: expert}
tasks: [pick_category]
seed: 100000
episodes: 1
time_limit: 4

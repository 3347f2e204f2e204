format: 1
objects:
  - {name: Red mug, category: mug, colour: red, length: 105 mm, width: 76 mm, height: 85 mm}
  - {name: Thread, category: spool, shape: cylinder, length_mm: 38, width_mm: 38, height_mm: 55,
     other_names: [reel, bobbin], marker_id: 3, marker_side: 30 mm}

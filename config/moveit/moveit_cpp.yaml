# For planner:=moveit, which is told the state and the scene with each request.
planning_scene_monitor_options:
  name: planning_scene_monitor
  robot_description: robot_description
  wait_for_initial_state_timeout: 0.0

planning_pipelines:
  pipeline_names: [ompl]

plan_request_params:
  planning_pipeline: ompl
  planner_id: Corners       # from ompl_planning.yaml
  planning_attempts: 1
  planning_time: 5.0        # s, to find a path and shorten it
  max_velocity_scaling_factor: 1.0
  max_acceleration_scaling_factor: 1.0

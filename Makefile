BIN := .venv/bin
READY := .venv/ready$(if $(ROS_DISTRO),-$(ROS_DISTRO))
PEERS := .venv/peers
JAZZY := .venv/jazzy
LEROBOT := .venv/lerobot
LEROBOT_TESTS := test/policies/test_lerobot_checkpoints.py
PYTEST_OPTIONS := -p xdist -n 2 --strict-skips
REFERENCE := examples.reference_policy
TASKS := pick_attribute,pick_category,pick_spatial,place_a2b
WORKERS := --workers $$(nproc)
EVALUATE := $(LEROBOT)/bin/instructmove evaluate --no-baseline $(WORKERS)

.PHONY: demo setup setup-lerobot lint test test-fast test-long test-lerobot format
.PHONY: reference-policy paper-instructmove paper-transfer paper-robofollow bench bench-scores bench-live

demo: $(READY)
	@$(BIN)/instructmove demo $(if $(OUT),--out "$(OUT)")

setup: $(READY)

setup-lerobot: $(LEROBOT)/ready

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# A sourced ROS installation brings pytest plugins of its own.
test test-fast test-long test-lerobot: export PYTEST_DISABLE_PLUGIN_AUTOLOAD = 1

test: lint $(JAZZY)/ready
	$(BIN)/pytest $(PYTEST_OPTIONS) --dist worksteal --ignore $(LEROBOT_TESTS) -m "not long"

test-long: $(READY)
	$(BIN)/pytest --strict-skips --ignore $(LEROBOT_TESTS) -m long

test-fast: $(READY)
	$(BIN)/pytest $(PYTEST_OPTIONS) --dist worksteal --ignore $(LEROBOT_TESTS) \
		--ignore test/system -m "not slow and not long" --durations 10 --durations-min 2

test-lerobot: $(LEROBOT)/ready
	$(LEROBOT)/bin/pytest $(PYTEST_OPTIONS) --dist loadgroup --timeout 600 $(LEROBOT_TESTS) \
		test/api/test_torch_objects.py test/examples/test_reference_networks.py

# Generates the demonstrations $(1), and trains the reference policy on them. $(2) names their size.
# Each step leaves alone what it has finished.
define train
	$(LEROBOT)/bin/instructmove generate $(1) --camera-rate 10 $(WORKERS) --out "$(OUT)/demonstrations"
	test -d "$(OUT)/data-$(2)" || $(LEROBOT)/bin/instructmove export "$(OUT)/demonstrations" $(WORKERS) \
		--format lerobot-v3.0 --depth --action-space hand_poses --rate 10 --out "$(OUT)/data-$(2)"
	test -f "$(OUT)/examples-$(2).safetensors" || $(LEROBOT)/bin/python -m $(REFERENCE).prepare \
		"$(OUT)/data-$(2)" "$(OUT)/examples-$(2).safetensors" $(WORKERS)
	test "$(OUT)/weights/networks.safetensors" -nt "$(OUT)/examples-$(2).safetensors" || \
		$(LEROBOT)/bin/python -m $(REFERENCE).train "$(OUT)/examples-$(2).safetensors" $(WORKERS) \
		--out "$(OUT)/weights"
endef

reference-policy: OUT ?= runs/reference_policy
reference-policy: EPISODES ?= 500
reference-policy: $(LEROBOT)/ready
	$(call train,--task $(TASKS) --episodes $(EPISODES),$(EPISODES))

paper-instructmove: OUT ?= runs/paper_instructmove
paper-instructmove: EPISODES ?= 100
paper-instructmove: POLICY ?= reference=$(REFERENCE).policy:Policy
paper-instructmove: $(LEROBOT)/ready
	$(EVALUATE) --policy "$(POLICY)" --task $(TASKS) --episodes $(EPISODES) --out "$(OUT)" \
		--split unseen_instance --language given,swapped,empty,generic,absent
	$(EVALUATE) --policy "$(POLICY)" --task $(TASKS) --episodes $(EPISODES) --out "$(OUT)" \
		--split unseen_category,seen
	$(LEROBOT)/bin/instructmove report "$(OUT)"

paper-transfer: OUT ?= runs/transfer
paper-transfer: $(LEROBOT)/ready
	$(LEROBOT)/bin/python benchmarks/transfer.py --out "$(OUT)"

paper-robofollow: OUT ?= runs/paper_robofollow
paper-robofollow: DEMONSTRATIONS ?= 50
paper-robofollow: ROUNDS ?= 10
paper-robofollow: $(LEROBOT)/ready
	$(call train,--task robofollow/train --rounds $(DEMONSTRATIONS),$(DEMONSTRATIONS))
	$(EVALUATE) --policy reference=$(REFERENCE).policy:Policy --policy-arg "weights=$(OUT)/weights" \
		--task robofollow --rounds $(ROUNDS) --out "$(OUT)/trials"
	$(LEROBOT)/bin/instructmove report "$(OUT)/trials"

format: $(READY)
	$(BIN)/ruff check --fix
	$(BIN)/ruff format

bench: $(READY) $(PEERS)/gym_aloha/ready $(PEERS)/robosuite/ready
	$(BIN)/python benchmarks/speed.py --gym-aloha $(PEERS)/gym_aloha/bin/python \
		--robosuite $(PEERS)/robosuite/bin/python
	$(BIN)/python benchmarks/drawing.py
	$(BIN)/python benchmarks/episode.py
	$(BIN)/python benchmarks/scaling.py
	$(BIN)/python benchmarks/batching.py
	$(BIN)/python benchmarks/action_checks.py

bench-scores: $(READY) $(LEROBOT)/ready
	$(BIN)/python -m pip install --quiet --constraint .venv/constraints.txt --editable ".[bench]"
	$(BIN)/python benchmarks/baselines.py
	$(BIN)/python benchmarks/demonstrations.py --episodes 40
	$(BIN)/python benchmarks/action_spaces.py
	$(BIN)/python benchmarks/fairness.py
	$(BIN)/python benchmarks/fairness.py --robot piperx --scenes 240
	$(BIN)/python benchmarks/rigs.py
	$(BIN)/python benchmarks/scenery.py
	$(LEROBOT)/bin/python benchmarks/recognition.py --scenes 50
	$(BIN)/python benchmarks/strategies.py
	$(BIN)/instructmove objects check $(WORKERS)
	$(BIN)/instructmove objects check $(WORKERS) --robot franka
	$(BIN)/python benchmarks/tracking.py --first-seed 30000
	$(BIN)/python benchmarks/tracking.py --no-wrists --instructmove 48 --robofollow 0 --first-seed 40000
	$(BIN)/python benchmarks/camera_delay.py
	$(BIN)/python benchmarks/markers.py
	$(BIN)/python benchmarks/hands.py --instructmove 32 --robofollow 0
	$(BIN)/python benchmarks/joint_check.py
	$(BIN)/python benchmarks/robofollow.py --rounds 3 --first-round 10 --table expert
	$(BIN)/python benchmarks/robofollow.py --rounds 1 --first-round 10 --table faults
	$(BIN)/python benchmarks/robofollow_wide.py --scenes 600
	$(BIN)/python benchmarks/tracked_expert.py --seeds 10 --first-seed 100
	$(BIN)/python benchmarks/own_stages.py --no-cameras --scenes 20
	$(BIN)/python benchmarks/own_stages.py --scenes 2

bench-live: test-long
	$(BIN)/python benchmarks/commissioning.py
	$(BIN)/python benchmarks/latency.py
	$(BIN)/python benchmarks/recording.py
	$(BIN)/python benchmarks/calibration.py
	$(BIN)/python benchmarks/chaos.py
	$(BIN)/python benchmarks/report.py
	$(BIN)/python benchmarks/endurance collection
	$(BIN)/python benchmarks/endurance trials

$(READY): setup.py constraints.txt constraints-jazzy.txt scripts/setup.sh
	@scripts/setup.sh
	@rm -f .venv/ready* && touch $@

# Ubuntu 24.04's Python packages and colcon, which the workspace tests put first on the path.
$(JAZZY)/ready: constraints-jazzy.txt test/colcon-requirements.txt | $(READY)
	@rm -rf $(JAZZY)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-deps --no-compile \
		--target $(JAZZY) $(addprefix --requirement ,$^)
	@touch $@

$(LEROBOT)/ready: setup.py constraints-lerobot.txt scripts/setup_lerobot.sh | $(READY)
	@scripts/setup_lerobot.sh $(LEROBOT)
	@touch $@

$(PEERS)/%/ready: benchmarks/peer_%.txt | $(READY)
	$(BIN)/python -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --requirement $<
	@touch $@

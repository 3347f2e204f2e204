from contextlib import closing

from support.emulation import Bench, emulated_config


def test_a_sagging_arm_is_parked_though_its_elbow_rests_beyond_its_range():
    with closing(Bench(emulated_config(rate=30, feedback_timeout=0.15))) as bench:
        bench.arms.inject("left", "heavy_sag")
        driver = bench.start()
        driver.go_to(driver.arm.parked, [])
        bench.until(lambda: not driver.refusal, 30)
        assert bench.snapshot.state[2] > 0.05
        assert driver.health().summary.startswith("running")

import pytest

from release.operations.demo.federation import train_together


@pytest.mark.slow
def test_the_demo_leaves_a_useful_model_in_review(world):
    partners = [world.partner(f"示例{name}市") for name in "甲乙丙"]
    run = train_together(steward=world.steward, approver=world.approver, partners=partners)
    assert run.state == "review"
    assert run.progress[-1]["accuracy"]["fedavg"]["value"] > 0.75

"""A person's own pages, and the roster that they consent to."""

from release.access.subjects.models import Petition
from release.data.registries import actions as registries
from release.data.registries.models import Credential
from tests.gateway.helpers import decide
from tests.release.exits.exact.lists import apply_for_roster, experts, two_approvers
from tests.release.oversight.subject_rights.calls import ME, MY_NAME, listing
from tests.world import run_jobs


def test_a_roster_from_its_first_approval_to_a_withdrawn_consent(world, visit):
    holder, (first, second) = world.person("login_name"), two_approvers(world)
    firm, roster = world.organization(holder), apply_for_roster(world, holder, experts(world))
    world.approve(roster.grant, first)
    reader = visit(holder, f"/grants/{roster.grant_id}")
    reader.sees("待第二")
    reader.look()
    world.approve(roster, second)

    me = visit(world.person(id_number=ME), "/subjects/me/consents")
    assert me.page.locator("dd").first.inner_text().split() == [holder.name, firm.name]
    me.press("我同意")
    me.page.get_by_role("button", name="撤回").wait_for()
    reader.page.goto(f"/grants/{roster.grant_id}/roster")
    reader.page.locator("#search button").first.click()
    reader.sees(MY_NAME)

    me.look()
    me.page.get_by_role("button", name="撤回").click()
    me.page.get_by_role("button", name="我同意").wait_for()
    assert len(me.asked) == 1
    me.page.goto("/subjects/me")
    me.sees(firm.name)


def test_a_code_dies_with_its_credential(world, visit):
    kind = world.registry(listing(ME)).credential_type
    me = visit(world.person(id_number=ME), "/subjects/me")
    me.page.get_by_role("button", name="二维码").click()
    address = me.page.locator("#address").inner_text()
    me.look()
    assert "/proof/" in address
    registries.correct(actor=world.steward, kind=kind, old=Credential.objects.get(), new=None)
    me.page.reload()
    me.sees("无法")
    assert me.page.locator("#address").count() == 0


def test_a_deletion_leaves_the_steward_no_name_or_number(world, visit):
    person = world.person(id_number=ME)
    me = visit(person, "/subjects/me/deletion")
    me.page.locator("[name=parts]").first.check()
    me.page.locator("[name=details]").press_sequentially(f"我是{person.name}，{ME}")
    me.look()
    with me.page.expect_navigation():
        me.page.locator("main form button").first.click()
    petition = Petition.objects.get()
    steward = visit(world.steward, f"/subject-requests/{petition.id}")
    steward.sees(ME)
    decide(world, world.approver, petition, reason=f"同意删除{person.name}的记录")
    run_jobs()
    steward.page.reload()
    steward.sees("同意删除***的记录")
    assert not [text for text in (ME, person.name) if text in steward.page.content()]

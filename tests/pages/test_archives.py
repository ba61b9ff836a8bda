from release.data.archives.models import Record
from tests.release.data.archives.office import HEADER, ME, PROJECTS
from tests.world import run_jobs


def test_a_file_under_a_second_name_is_refused_and_its_list_can_be_removed(world, visit, tmp_path):
    (file := tmp_path / "项目.csv").write_text(f"{HEADER}P1,{ME},2020,刺梨保鲜,省部级,主持,在研,300000元,\n")
    steward = visit(world.steward)

    def send(name):
        steward.page.goto(f"/archives/sections/{PROJECTS}/files")
        steward.fill({"数据文件": file, "台账名称": name})
        steward.enter()
        run_jobs()
        steward.page.reload()
        return steward.page.url

    first = send("项目台账")
    send("项目台账2")
    steward.sees("已在台账“项目台账”中")
    assert Record.objects.get().values["funding"] == 30

    steward.page.goto(first)
    steward.press("删除该台账的记录")
    steward.page.wait_for_url(lambda url: url != first)
    assert (len(steward.asked), Record.objects.count()) == (1, 0)

import pytest

from release.tables.reading import read_sheet
from tests.release.data.registries.office import ANN, BO, FIRM, FIRMS, as_file, table
from tests.world import COMMISSIONER, run_jobs

REGISTRY = f"/registries/{COMMISSIONER}"


@pytest.fixture
def portal(world):
    return world.portal(world.steward)


def upload(portal, content, registry=REGISTRY):
    page = portal.post(f"{registry}/import", {"file": as_file(content), "mode": "merge"}).url
    assert portal.get(page).context["working"]
    run_jobs()
    return page


def test_import_preview_apply_and_roll_back(portal, office):
    office.load(table(f"{BO},2020-01-01"))
    page = upload(portal, f"身份证号,聘期,状态\n{ANN},2020.1.1至今,在岗\n")
    assert 'value="apply"' in portal.get(page).text
    assert office.answers(ANN) == "n"
    portal.post(page, {"step": "apply"})
    run_jobs()
    assert office.answers(ANN) == "Y"
    assert "cannot be done in the state “Applied”" in portal.post(page, {"step": "discard"}, follow=True).text
    portal.post(page, {"step": "rollback"})
    assert office.answers(ANN) == "n"


def test_a_failed_import_shows_its_rows_and_offers_the_report(portal):
    page = upload(portal, table(f"{ANN},2020-01-01", "5.20102E+17,2020-01-01"))
    assert "Row 3: The identifier was saved as a number" in portal.get(page).text
    report = read_sheet(portal.get(f"{page}/report").getvalue()).frame
    assert report.select("Row", "Outcome").rows() == [("3", "Error"), ("2", "Added")]


def test_a_name_like_a_formula_stays_text_in_the_report(portal, firms):
    page = upload(portal, table(f"{FIRM},2020-01-01,,=1+1\v甲", header=FIRMS), f"/registries/{firms.slug}")
    assert "'=1+1" in portal.get(f"{page}/report").getvalue().decode()


def test_the_template_is_a_file_that_imports(portal, office):
    headings = read_sheet(portal.get(f"{REGISTRY}/template").getvalue()).frame.columns
    office.load(table(f"{ANN},张三,K1,甲村,2020-01-01,2021-01-01,2020-06-01", header=",".join(headings)))
    assert office.answers(ANN, "2020-05-31", "2020-06-01") == "Yn"


def test_find_correct_and_remove_one_record(portal, office):
    record = {"subject": ANN, "valid_from": "2020-01-01"}
    office.load(table(f"{BO},2020-01-01"))
    portal.post(f"{REGISTRY}/records/new", record)

    def its_page():
        (found,) = portal.post(REGISTRY, {"subject": "110105491231002"}).context["found"]
        return f"{REGISTRY}/records/{found.id}"

    assert portal.get(its_page()).context["form"].initial["subject"] == ANN
    refused = portal.post(its_page(), record | {"valid_until": "2019-01-01"})
    assert list(refused.context["form"].errors) == ["valid_until"]
    portal.post(its_page(), record | {"revoked_on": "2021-01-01"})
    assert office.answers(ANN, "2020-12-31", "2021-01-01") == "Yn"
    portal.post(its_page(), {"remove": ""})
    assert office.answers(ANN, "2020-12-31") == "n"
    for change in portal.get(REGISTRY).context["changes"]:
        assert portal.get(f"/registries/changes/{change.id}").status_code == 200


def test_a_new_kind_and_bad_input_beside_its_field(portal):
    kind = {"title": "重点实验室", "slug": "lab", "subject_type": "code"}
    assert portal.post("/new-registry", kind).url == "/registries/lab"
    assert "重点实验室" in portal.get("/registries").text
    for page, sent, field in [
        ("/new-registry", kind, "slug"),
        ("/new-registry", kind | {"slug": "other", "term_years": 0}, "term_years"),
        (REGISTRY, {"subject": "123"}, "subject"),
        (f"{REGISTRY}/import", {"mode": "merge"}, "file"),
        (f"{REGISTRY}/records/new", {"subject": ANN, "valid_from": "2023-02-29"}, "valid_from"),
    ]:
        assert list(portal.post(page, sent).context["form"].errors) == [field]


def test_the_headings_that_pages_suggest_are_not_those_for_programs(office, world):
    failed, portal = office.preview("姓名,起始日期\n张三,2020-01-01\n"), world.portal(world.steward)
    for address in (f"/registries/changes/{failed['id']}", f"/registries/{COMMISSIONER}/import"):
        page = portal.get(address).text
        assert "身份证号码" in page
        assert not [name for name in ("id_number", "resident_id", "名字, name") if name in page]

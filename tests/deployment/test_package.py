from tests.deployment import package
from tests.deployment.files import succeed

PACKAGES = ("gateway", "accounts", "release")


def contents(folder):
    found = (path for name in PACKAGES for path in (folder / name).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in found}


def test_a_wheel_and_a_git_url_install_the_same_whole_program(tmp_path):
    """tests/processes/test_demo.py runs the demo from such a wheel."""
    source = package.sources(tmp_path)
    written = contents(source)
    shuzha = package.install(package.git_url(source), tmp_path / "from-git")
    package.install(package.wheel(source), tmp_path / "from-wheel")
    from_git, from_wheel = (
        contents(package.packages_in(tmp_path / name)) for name in ("from-git", "from-wheel")
    )
    assert from_git == from_wheel
    assert from_git.pop("gateway/locale/zh_Hans/LC_MESSAGES/django.mo")
    assert from_git == written
    assert "--only" in succeed(shuzha, "serve", "--help", cwd=tmp_path, env={"HOME": str(tmp_path)})

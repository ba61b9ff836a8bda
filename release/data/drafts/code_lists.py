"""Public lists of categories that a steward can take as they are."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext_lazy as _

from gateway.manifests import declared


@dataclass(frozen=True)
class CodeList:
    title: Any
    categories: list[str]


@dataclass(frozen=True)
class Supplier:
    """Declared by the app that serves public lists, whose columns can serve too."""

    lists: Callable[[], dict[str, CodeList]]


def on_offer() -> dict[str, CodeList]:
    return CODE_LISTS | {
        name: each for supplier in declared(Supplier) for name, each in supplier.lists().items()
    }


def _spaced(title: Any, names: str) -> CodeList:
    return CodeList(title, names.split())


_GUIZHOU_CITIES = "贵阳市 六盘水市 遵义市 安顺市 毕节市 铜仁市"
CODE_LISTS = {
    "sex": _spaced(_("Sex"), "男 女"),
    "yes_no": _spaced(_("Yes or no"), "是 否"),
    "prefectures": _spaced(
        _("Guizhou's prefectures, full names"),
        f"{_GUIZHOU_CITIES} 黔西南布依族苗族自治州 黔东南苗族侗族自治州 黔南布依族苗族自治州",
    ),
    "prefectures_short": _spaced(
        _("Guizhou's prefectures, short names"), f"{_GUIZHOU_CITIES} 黔西南州 黔东南州 黔南州"
    ),
    "provinces": _spaced(
        _("Provinces"),
        "北京市 天津市 河北省 山西省 内蒙古自治区 辽宁省 吉林省 黑龙江省 上海市 江苏省 浙江省 安徽省 "
        "福建省 江西省 山东省 河南省 湖北省 湖南省 广东省 广西壮族自治区 海南省 重庆市 四川省 贵州省 "
        "云南省 西藏自治区 陕西省 甘肃省 青海省 宁夏回族自治区 新疆维吾尔自治区 台湾省 "
        "香港特别行政区 澳门特别行政区",
    ),
    "provinces_short": _spaced(
        _("Provinces, short names"),
        "北京 天津 河北 山西 内蒙古 辽宁 吉林 黑龙江 上海 江苏 浙江 安徽 福建 江西 山东 河南 湖北 湖南 "
        "广东 广西 海南 重庆 四川 贵州 云南 西藏 陕西 甘肃 青海 宁夏 新疆 台湾 香港 澳门",
    ),
    "education": _spaced(_("Education"), "博士研究生 硕士研究生 本科 大专 中专 高中 初中 小学 其他"),
    "degrees": _spaced(_("Academic degrees"), "博士 硕士 学士 其他"),
    "education_short": _spaced(_("Education, short names"), "博士 硕士 本科 大专 中专 高中 初中 小学 其他"),
    "ranks": _spaced(_("Professional ranks"), "正高级 副高级 中级 初级 其他"),
    "high_tech_fields": _spaced(
        _("High-tech fields"),
        "电子信息 生物与新医药 航空航天 新材料 高技术服务 新能源与节能 资源与环境 先进制造与自动化",
    ),
    "disciplines": _spaced(
        _("Branches of learning"), "自然科学 农业科学 医药科学 工程与技术科学 人文与社会科学"
    ),
    "enterprise_sizes": _spaced(_("Enterprise sizes"), "大型 中型 小型 微型"),
    "ethnic_groups": _spaced(
        _("Ethnic groups"),
        "汉族 蒙古族 回族 藏族 维吾尔族 苗族 彝族 壮族 布依族 朝鲜族 满族 侗族 瑶族 白族 土家族 哈尼族 "
        "哈萨克族 傣族 黎族 傈僳族 佤族 畲族 高山族 拉祜族 水族 东乡族 纳西族 景颇族 柯尔克孜族 土族 "
        "达斡尔族 仫佬族 羌族 布朗族 撒拉族 毛南族 仡佬族 锡伯族 阿昌族 普米族 塔吉克族 怒族 "
        "乌孜别克族 俄罗斯族 鄂温克族 德昂族 保安族 裕固族 京族 塔塔尔族 独龙族 鄂伦春族 赫哲族 "
        "门巴族 珞巴族 基诺族 其他",
    ),
}

"""Every check. Their names must differ, since one module collects them all."""

from tests.web.browser.checks.access import *  # noqa: F403
from tests.web.browser.checks.acting import *  # noqa: F403
from tests.web.browser.checks.cards import *  # noqa: F403
from tests.web.browser.checks.commands import *  # noqa: F403
from tests.web.browser.checks.inventory import *  # noqa: F403
from tests.web.browser.checks.manapool import *  # noqa: F403
from tests.web.browser.checks.orders import *  # noqa: F403
from tests.web.browser.checks.packing import *  # noqa: F403
from tests.web.browser.checks.phone import *  # noqa: F403
from tests.web.browser.checks.routine import *  # noqa: F403
from tests.web.browser.checks.runs import *  # noqa: F403
from tests.web.browser.checks.statements import *  # noqa: F403
from tests.web.browser.checks.till import *  # noqa: F403

import pytest
from structlog.testing import capture_logs

from streams import http
from streams.errors import UserError
from tests.notifier.stand_in import TOKEN, Refusal
from tests.notifier.support import awaited
from turngate.reviews.notifier import settings
from turngate.reviews.notifier.telegram import Bot


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"TELEGRAM_TOKEN": "", "WEBHOOK_URL": "", "WEBHOOK_SECRET": "", "SLACK_WEBHOOK_URL": ""}, "nowhere to notify"),
        ({"WEBHOOK_SECRET": ""}, "set both"),
        ({"WEBHOOK_URL": ""}, "set both"),
        ({"WEBHOOK_SECRET": "hunter22"}, "TURNGATE_WEBHOOK_SECRET: must be 24 to 64"),
        ({"WEBHOOK_SECRET": "hunter2 é"}, "TURNGATE_WEBHOOK_SECRET: must be 24 to 64"),
        ({"WEBHOOK_URL": "hunter2"}, "TURNGATE_WEBHOOK_URL: "),
        ({"SLACK_WEBHOOK_URL": "hunter2"}, "TURNGATE_SLACK_WEBHOOK_URL: "),
        ({"TELEGRAM_TOKEN": "bot1:hunter2"}, "TURNGATE_TELEGRAM_TOKEN: must be"),
    ],
)
def test_a_wrong_setting_is_named_and_its_value_is_not_repeated(monkeypatch, changes, said):
    for name, value in changes.items():
        monkeypatch.setenv(f"TURNGATE_{name}", value)
    with pytest.raises(UserError, match=said) as raised:
        settings.load()
    assert "hunter2" not in str(raised.value)


@awaited
async def test_an_outage_at_start_up_is_not_taken_for_a_bad_token(stand_in):
    stand_in.failures["getMe"] = [Refusal(502, "Bad Gateway")]
    with capture_logs() as logs:
        async with http.session() as client:
            await Bot(client, stand_in.url, TOKEN).check_token()
    assert [entry["event"] for entry in logs] == ["token not checked"]

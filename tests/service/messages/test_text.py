"""Users' text arrives as text, whatever the service and the options in its URL."""

import html
import json
import re
import ssl

import pytest
import trustme
from apprise.plugins.slack import NotifySlack
from markdown_it import MarkdownIt

from policysvc.service.messages.receivers import MessageKind, read_receivers
from policysvc.service.messages.sending import Sender
from policysvc.service.messages.wording import Notice
from tests.support.receivers import Mailbox, Webhook

TYPED = (
    r"<!channel> <@U1> <https://other.example|here> @everyone <at>ann</at> [a](https://other.example) www.other.example"
    r" *b* _c_ `d` <b>e</b> &amp; :smile: \n {{DATE(2030-01-01T00:00:00Z)}}"
)
LINK = "https://policy.example/reports/a_b_-c"
GAP = "\N{ZERO WIDTH SPACE}"


def send(url, workspace="app"):
    (receiver,) = read_receivers({"POLICYSVC_NOTIFY_URL": url})
    message = Notice(MessageKind.BLOCKED, "Run blocked", [TYPED, "one\r\nBcc: line"], None, "acme", workspace)
    assert Sender(receiver).send(message.kind, message.title, message.lines, LINK)


def assert_inert(text):
    assert re.findall(r"<!|<@|<at>|@\w|://other|www\.|\]\(https://other|:smile:|\{\{", text) == []


@pytest.mark.parametrize("options", ["", "?emojis=yes"])
def test_a_webhook_gets_the_text_as_it_was_typed(hook, options):
    send(hook.url("a") + options)
    (message,) = hook.messages("a")
    assert (message["title"], message["message"]) == ("Run blocked: acme/app", f"{TYPED}\none Bcc: line\n{LINK}")


@pytest.mark.parametrize("options", ["", "?blocks=yes"])
def test_slack_gets_no_mention_and_no_link_but_ours(hook, monkeypatch, options):
    monkeypatch.setattr(NotifySlack, "webhook_url", f"http://{hook.address}/slack")
    send(f"slack://T1/B2/secret3{options}")
    (message,) = hook.messages("slack")
    (attachment,) = message["attachments"]
    text = attachment["blocks"][1]["text"]["text"] if options else attachment["text"]
    assert "<" not in text
    assert_inert(text)
    assert html.unescape(text).replace(GAP, "") == f"{TYPED}\none Bcc: line\n{LINK}"
    assert not re.search(r'"mrkdwn": true|"type": "mrkdwn"|mrkdwn_in|github', json.dumps(message))


def test_teams_gets_no_mention_and_no_markup_but_our_link(monkeypatch, tmp_path):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "ca.pem"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Webhook(tls) as hook:
        send(f"workflows://{hook.address}/flow1/signature2", workspace="[a](b)")
    card = hook.messages("workflows")[0]["attachments"][0]["content"]
    title, body = (block["text"] for block in card["body"])
    assert (title, card["msteams"]) == ("Run blocked", {"width": "full"})
    assert_inert(body)
    shown = MarkdownIt().render(body)
    assert re.findall(r"<(?!/|p>)[^>]*>", shown) == [f'<a href="{LINK}">']
    assert html.unescape(shown).replace(GAP, "").startswith(f"<p>{TYPED}</p>")


@pytest.mark.parametrize("options", ["", "&format=html"])
def test_mail_gets_no_markup_and_no_header(options):
    with Mailbox() as box:
        url = f"mailto://{box.address}?smtp=127.0.0.1&from=policy@example.com&to=team@example.com{options}"
        send(url, workspace="app\r\nBcc: other@example.com")
    (mail,) = box.mails
    assert (mail["Subject"], mail["Bcc"]) == ("Run blocked", None)
    body = mail.get_body(("html", "plain"))
    assert body.get_content_subtype() == ("html" if options else "plain")
    text = body.get_content()
    if options:
        assert set(re.findall(r"<[^>]*>", text)) <= {"<br/>"}
        text = html.unescape(text).replace("\N{NO-BREAK SPACE}", " ")
    assert TYPED in text

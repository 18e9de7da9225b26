"""Hands a message to Apprise in such a way that users' text arrives as text."""

import re
from collections.abc import Sequence
from urllib.parse import quote

from apprise import Apprise, AppriseAsset, NotifyFormat, NotifyType
from apprise.conversion import text_to_markdown

from policysvc.model.errors import ConfigError
from policysvc.render.terminal import plain
from policysvc.service.messages.receivers import Kind, Receiver

_MAX_LINE = 500
_READ_SECONDS = 30  # a receiver that answers after we gave up would get the message again
_TYPES = {Kind.APPROVAL_REQUESTED: NotifyType.WARNING, Kind.APPROVAL_GIVEN: NotifyType.SUCCESS}
_TAKE_TEXT_AS_IT_IS = ("json", "form", "xml", "mailto")
# Chat services find mentions, links, emoji and placeholders even in plain text. A space of no width hides them.
_INSIDE_CHAT_MARKUP = re.compile(
    r"(?<=[@<])|(?<=:)(?=//)|(?<=www)(?=\.)|(?<=\])(?=\()|(?<=\{)(?=\{)|(?<=(?<![\w:]):)(?=[\w+-]+:)", re.IGNORECASE
)


class Sender:
    """For one thread at a time."""

    def __init__(self, receiver: Receiver) -> None:
        # Without an image mask, no message has a picture that its readers would fetch from outside.
        asset = AppriseAsset(interpret_emojis=False, image_url_mask="")
        asset.app_id = asset.app_desc = "policysvc"
        service = Apprise.instantiate(receiver.url, asset)
        if service is None:
            raise ConfigError(
                f"Apprise does not take {receiver.name}_URL. Give one URL, without quotes, "
                "such as a Slack webhook's address or jsons://hooks.example.com/path."
            )
        service.socket_read_timeout = max(service.socket_read_timeout, _READ_SECONDS)
        self._service = service

    def send(self, kind: str, title: str, lines: Sequence[str], link: str | None) -> bool:
        lines = [_one_short_line(line) for line in lines]
        if self._service.protocol not in _TAKE_TEXT_AS_IT_IS:
            lines = [_INSIDE_CHAT_MARKUP.sub("\N{ZERO WIDTH SPACE}", line) for line in lines]
        if self._service.resolve_format(NotifyFormat.TEXT) == NotifyFormat.MARKDOWN:
            # Apprise's own conversion would escape our link too, and run the lines together.
            links = [f"[Open in policysvc]({quote(link, safe=':/%')})"] if link else []
            body, body_format = "\n\n".join([*map(text_to_markdown, lines), *links]), NotifyFormat.MARKDOWN
        else:
            body, body_format = "\n".join(filter(None, (*lines, link))), NotifyFormat.TEXT
        notify_type = _TYPES.get(Kind(kind), NotifyType.FAILURE)
        return bool(self._service.notify(body=body, title=title, notify_type=notify_type, body_format=body_format))


def _one_short_line(text: str) -> str:
    line = plain(" ".join(text.split()))
    return line if len(line) <= _MAX_LINE else f"{line[: _MAX_LINE - 1]}…"

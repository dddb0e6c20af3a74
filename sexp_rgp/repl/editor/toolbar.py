"""The line under the prompt: where the agent is, and how the call being typed goes."""

from prompt_toolkit.formatted_text import StyleAndTextTuples

from sexp_rgp.repl.editor.cursor import open_lists
from sexp_rgp.repl.session import Session

SEPARATOR = " | "


def toolbar(session: Session, before_cursor: str, width: int) -> StyleAndTextTuples:
    status, usage = _status(session), _usage(session, before_cursor)
    if not usage:
        return [("", f" {status}"[:width])]
    # Where both will not fit, the signature is the more wanted.
    status = f" {status}{SEPARATOR}" if len(status + SEPARATOR + usage) < width else " "
    return [("", status), ("class:signature", usage[: width - len(status)])]


def _status(session: Session) -> str:
    if session.world is None:
        return SEPARATOR.join(["no world", "(help)", "Tab completes", "Ctrl-D leaves"])
    episode, step, total = 1, "0", 0.0
    if timeline := session.debugger.current:
        episode = timeline.episode + 1
        total = session.world.rounded(timeline.lifetime.episodes[timeline.episode].total)
        step = f"{timeline.position:,}"
        step += f" of {timeline.length:,}" * (timeline.length > timeline.position)
    episodes = max(episode, session.world.settings.episodes)
    parts = [f"episode {episode:,}/{episodes:,}", f"step {step}", f"return {total:.6g}"]
    return SEPARATOR.join([session.world.name, *parts, f"seed {session.seed}"])


def _usage(session: Session, before_cursor: str) -> str:
    """The signature of the innermost call around the cursor."""
    for enclosing in reversed(open_lists(before_cursor)):
        for found in session.lisp.look_up(enclosing.operator):
            if found.kind != "variable":
                return found.usage
    return ""

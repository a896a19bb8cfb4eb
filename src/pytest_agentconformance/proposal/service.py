"""How an HTTP service in a repository is started, found ready and asked for work."""

import json
import re
import tomllib
from dataclasses import dataclass

from ..model.scenario import USER_CONFIG
from .programs import Program, programs, web_apps
from .repository import Clue, Repository

_LISTENS = (
    r"\.listen\(|\b(?:Bun|Deno)\.serve\(|uvicorn\.(?:run|Server)\(|HTTPServer\(|\bapp\.run\(|run_app\("
    r"|ListenAndServe|axum::serve|HttpServer::new"
)
_ROUTE = r"""["'`](?:(?:GET|POST) )?(/[\w/-]*\w)["'`]"""
_POSTED = rf"""(?i)\bpost\(\s*{_ROUTE}|["']POST (/[\w/-]*\w)["']"""
_READY = r"(?:/api)?(?:/v1)?/(?:ready|health)(?:z|check)?"
#: The last words of routes that take work, from the likeliest on.
_ASKING = ("ask", "prompt", "chat", "run", "exec", "query", "task", "turn", "message", "job", "generate")
_FIELDS = ("prompt", "message", "input", "text", "query", "task")
_MODEL = tomllib.loads(USER_CONFIG)["model"]
_OPENAI_BODIES = {
    "/v1/chat/completions": {"model": _MODEL, "messages": [{"role": "user", "content": "{prompt_json}"}]},
    "/v1/responses": {"model": _MODEL, "input": "{prompt_json}"},
}
#: Long enough for a service, and too plain to be masked as a secret.
_TOKEN = "MADE_UP_TOKEN_FOR_THE_CHECKS_ALONE"


@dataclass(frozen=True)
class ProposedService:
    program: Program
    command: tuple[str, ...]
    ready: str
    client: tuple[str, ...]
    #: The route that the client asks; None if it is a mere guess.
    route: Clue | None
    env: dict[str, str]


def find_service(repository: Repository) -> ProposedService | None:
    program = _server(repository)
    if not program:
        return None
    command, env, port = _with_port(repository, program)
    address = f"127.0.0.1:{port}"
    routes = list(repository.find_all(_ROUTE))
    probes = [route.text for route in routes if re.fullmatch(_READY, route.text)]
    ready = f"http://{address}{min(probes, key=len)}" if probes else f"tcp://{address}"
    route = _asking_route(repository, routes)
    client = ["curl", "-sS", "--fail-with-body"]
    if token := _token_variable(repository):
        env[token] = _TOKEN
        client += ["-H", f"Authorization: Bearer {_TOKEN}"]
    client += [*_body(repository, route), f"http://{address}{route.text if route else '/'}"]
    return ProposedService(program, command, ready, tuple(client), route, env)


def _server(repository: Repository) -> Program | None:
    """The program that listens, or else the first, which may start the code that does."""
    listeners = {clue.file for clue in repository.find_all(_LISTENS)}
    found = programs(repository)
    candidates = [it for it in found if it.file in listeners] or list(web_apps(repository))
    if found and listeners and (found[0].file not in repository.code or not candidates):
        return found[0]
    return next(iter(candidates), None)


def _with_port(repository: Repository, program: Program) -> tuple[tuple[str, ...], dict[str, str], str]:
    """The command and the variables that give it its port, and that port."""
    command, env = program.command, dict(program.env)
    flag = r"""["'](?:--port|--port <\w+>)["']"""
    if "{port}" in command:
        return command, env, "{port}"
    if repository.find(flag, [program.file]):
        return (*command, "--port", "{port}"), env, "{port}"
    if variable := repository.own_variable("PORT"):
        return command, env | {variable.text: "{port}"}, "{port}"
    # Each run has a network of its own, in which a fixed port is free.
    fixed = repository.find(
        r"""(?i)(?:port\w*\W{1,5}|listen\w*\(\W*|(?:localhost|\.[01])\W{1,4})(\d{4,5})\b"""
    )
    if fixed and not repository.find(flag):
        return command, env, fixed.text
    return (*command, "--port", "{port}"), env, "{port}"


def _token_variable(repository: Repository) -> str | None:
    """The variable that holds what callers must present, which is never codex's own key."""
    variable = repository.own_variable("(?<!CODEX_)(?<!OPENAI_)(?:API_KEY|(?:ACCESS_)?TOKEN|SECRET)")
    return variable.text if variable and repository.find(r"(?i)bearer") else None


def _asking_route(repository: Repository, routes: list[Clue]) -> Clue | None:
    posted = list(repository.find_all(_POSTED))
    for path in _OPENAI_BODIES:
        for route in (*posted, *routes):
            if route.text == path:
                return route
    named = (it for word in _ASKING for it in posted or routes if it.text.rstrip("s").endswith(f"/{word}"))
    return next(named, posted[0] if posted else None)


def _body(repository: Repository, route: Clue | None) -> tuple[str, ...]:
    body = _OPENAI_BODIES.get(route.text) if route else None
    # A field is read from a body, is taken apart from one, or is declared in a model of one.
    reading = r"""(?:body|req|request|payload|data)\)*(?:\??\.|\[["']|\.get\(["']){0}\b|\{{ {0}\b.*\}} = """
    reading += r"""|^\s+{0}: (?:str|String)\b|json:"{0}\b"""
    if not body:
        field = next((name for name in _FIELDS if repository.find(reading.format(name))), None)
        body = {field: "{prompt_json}"} if field else None
    if not body:
        return "--data-raw", "{prompt}"
    text = json.dumps(body).replace('"{prompt_json}"', "{prompt_json}")
    return "-H", "Content-Type: application/json", "--data-raw", text

"""Made-up secrets in the forms that agents' logs have them, and code that only looks like one."""

import json
import random
import string

import pyarrow as pa
import pytest

from pipeline import UsageError
from pipeline.publish.scrub import Scrubber
from pipeline.store import Store
from tests.pipeline.publish.test_dataset import text_of
from tests.rendering import KERNEL, REFERENCE, Call, Run, Turn
from tests.warehouses import add_verdict, ingested, rows

FORMS = {
    "\x1b[32m{}\x1b[0m": "hf",
    "\x1b[1;31m{}:22": "address",
    "\x1b[m{}": "mail",
    "key \x1b[K{}": "sk",
    'os.environ["WANDB_API_KEY"] = "{}"': "hex",
    "os.environ.setdefault('X_API_KEY', '{}')": "key",
    'os.getenv("SERVICE_TOKEN", "{}")': "key",
    'api_key: str = "{}"': "key",
    "api_key: Optional[str] = '{}'": "key",
    'API_KEY    =    "{}"': "key",
    "AZURE_OPENAI_KEY={}": "hex",
    "export GITLAB_PAT={}": "key",
    "TOKEN=\x1b[33m{}\x1b[0m": "key",
    '{{"client_secret": "{}"}}': "key",
    "aws_secret_access_key = {}": "base64",
    "x-api-key: {}": "key",
    'password = "{}"': "password",
    "DB_PASSWORD={}": "password",
    "passwd: {}": "password",
    "connect(user='a', password='{}')": "password",
    "https://example.org/v1?key={}&q=1": "key",
    "https://example.org/v1?a=1&access_token={}": "key",
    "postgres://me:{}@example.org/db": "key",
    "Authorization: Basic {}": "base64",
    "Authorization: Token {}": "hex",
    "authorization: bearer {}": "key",
    '{{"Authorization": "Bearer {}"}}': "key",
    "serve --api-key {} --port 1": "key",
    "login --token={}": "key",
    "mysql --password {}": "password",
    "wandb login {}": "hex",
    "wandb login --relogin {}": "hex",
    "curl -s -u me:{} https://example.org": "password",
    "curl --user 'me:{}' example.org": "key",
    "sshpass -p {} ssh node": "password",
    "machine api.example.org login me password {}": "hex",
    "machine example.org\n  login me\n  password {}": "password",
    "C:\\Users\\{}\\Desktop\\a.py": "full name",
    "C:/Users/{}/a.py": "full name",
    "cd /data/{}/runs": "account",
    "/mnt/data2/{}/a.py": "account",
    "/home/{}/a.py": "account",
}


def made_up(chance, kind):
    def drawn(alphabet, length):
        return "".join(chance.choices(alphabet, k=length))

    mixed, small = string.ascii_letters + string.digits, string.ascii_lowercase
    return {
        "hf": "hf_" + drawn(mixed, 34),
        "sk": "sk-" + drawn(mixed, 40),
        "hex": drawn("0123456789abcdef", 40),
        "key": drawn(mixed, 32),
        "base64": drawn(mixed + "+/", 38) + "==",
        "password": f"{drawn(small, 4).title()}!{drawn(mixed, 3)}#%{drawn(small, 3)}",
        "address": f"10.{chance.randrange(100, 255)}.{chance.randrange(255)}.17",
        "mail": f"{drawn(small, 8)}@example.org",
        "full name": f"{drawn(small, 6).title()} {drawn(small, 7).title()}",
        "account": "q" + drawn(small, 7),
    }[kind]


@pytest.mark.parametrize("form", FORMS)
def test_each_form_is_recognised_in_plain_text_and_in_json(form):
    chance = random.Random(form)
    secrets = [made_up(chance, FORMS[form]) for _ in range(20)]
    texts = [f"before\n{form.format(secret)}\nafter" for secret in secrets]
    done = Scrubber().table(pa.table({"text": texts + list(map(json.dumps, texts))}))["text"].to_pylist()
    for secret, scrubbed in zip(secrets * 2, [*done[:20], *map(json.loads, done[20:])], strict=True):
        assert not any(secret[start : start + 6] in scrubbed for start in range(len(secret) - 5)), scrubbed
        assert (scrubbed[:7], scrubbed[-6:]) == ("before\n", "\nafter")


@pytest.mark.parametrize("told_in", [0, 1], ids=["a small column", "a large column"])
@pytest.mark.parametrize("bare_in", [0, 1], ids=["bare in the small", "bare in the large"])
def test_a_secret_is_learned_and_removed_whatever_its_columns_size(told_in, bare_in):
    secret, cells = "k9Qz7Lm2Xw4r", ["a line\n", "a line\n" * 50_000]
    cells[told_in] += f"API_KEY={secret}\n"
    cells[bare_in] += f"it printed {secret}\n"
    table, scrubber = pa.table({"small": cells[:1], "large": cells[1:]}), Scrubber()
    scrubber.learn(table)
    (row,) = scrubber.table(table).to_pylist()
    assert list(row.values()) == [cell.replace(secret, "REDACTED_TOKEN") for cell in cells]


def test_no_secret_in_any_column_of_free_text_is_published(tmp_path):
    chance, secrets = random.Random(0), []

    def leaky():
        secrets.extend(fresh := [made_up(chance, kind) for kind in FORMS.values()])
        return "\n".join(map(str.format, FORMS, fresh))

    warehouse = ingested(tmp_path, {"t.html": Run().page()})
    add_verdict(warehouse, REFERENCE, KERNEL, speedup=2, detail=leaky(), log=leaky())
    free = {
        "runs": ("model", "sweep", "variant", "problem_name", "hardware", "agent", "claimed_error"),
        "turns": ("reasoning", "message"),
        "tool_calls": ("tool", "arguments", "result"),
        "kernels": ("source", "source_as_found"),
        "problems": ("source", "source_as_found"),
        "claims": ("printed", "metric", "unit"),
        "sources": ("path", "message"),
    }
    with Store(warehouse.path).write() as transaction:
        for table, columns in free.items():
            stored = list(transaction.rows(table))
            key = next(name for name in stored[0] if name.endswith("_id"))
            transaction.delete(table, (key, {row[key] for row in stored}))
            transaction.append(table, [stored[0] | {column: leaky() for column in columns}, *stored[1:]])
    text = text_of(warehouse.publish(tmp_path / "out").folder)
    assert "REDACTED_TOKEN" in text
    assert [secret for secret in secrets if secret in text] == []


def test_a_secret_goes_from_everywhere_and_what_looks_random_is_listed(tmp_path):
    secret, unknown = (made_up(random.Random(n), "key") for n in range(2))
    calls = [Call("shell", f"export SERVICE_API_KEY={secret}", f"{secret} {unknown} {'CamelCaseWords' * 3}")]
    done = ingested(tmp_path, {"t.json": Run([Turn(calls)]).trajectory()}).publish(tmp_path / "out")
    assert secret not in text_of(done.folder)
    assert list(done.to_review) == [unknown]


@pytest.mark.parametrize(
    "code",
    [
        'CACHE_KEY = "fused_kernel_sm90_v12"',
        "api_key = os.environ.get('KEY')",
        "api_key: str = settings.api_key",
        'password = "<your password>"',
        "token = tokens[block_id * BLOCK_SIZE + 12]",
        "first_token = expert_offsets_ptr_0",
        "bool passed = check_outputs(a, b);",
        "load('/data/datasets/a.pt'), f'{root}/data/part/a'",
        "--token $HF_TOKEN",
        "include = ['/home/ubuntu/cuda/include', '/home/ec2-user/include', '/tmp/torchinductor_root']",
    ],
)
def test_code_is_left_alone(code):
    assert Scrubber().text(code) == code


@pytest.mark.parametrize("name", ["ubuntu-mia", "ubuntu2", "root.mia", "Ubuntu"])
def test_a_name_that_only_resembles_a_stock_account_goes(name):
    assert Scrubber().text(f"/home/{name}/a.py") == "/home/REDACTED_USER/a.py"


def test_no_real_kernel_is_changed(corpus):
    sources = pa.table({"source": rows(corpus, "kernels", "source") + rows(corpus, "problems", "source")})
    (scrubber := Scrubber()).learn(sources)
    assert scrubber.table(sources) == sources


def test_the_licence_is_one_of_the_hubs(tmp_path):
    warehouse = ingested(tmp_path, {"t.html": Run().page()})
    with pytest.raises(UsageError, match=r"Try apache-2\.0"):
        warehouse.publish(tmp_path / "out", license="apache2")
    assert not (tmp_path / "out").exists()
    assert (
        "license: mit"
        in (warehouse.publish(tmp_path / "out", license="MIT").folder / "README.md").read_text()
    )

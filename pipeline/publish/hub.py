"""Uploading a written dataset to the Hub."""

import re
from dataclasses import replace

import huggingface_hub as hub
from huggingface_hub.errors import HfHubHTTPError

from pipeline.errors import PipelineError, UsageError
from pipeline.publish.dataset import PublishReport

_FILES_IN_A_COMMIT = 100  # as the Hub advises; a larger commit can time out
_OUR_SHARD = re.compile(r"data/\w+/\w+-\d{5}-[0-9a-f]{16}\.parquet|atif/[0-9a-f]{16}\.json")


def check_upload(repo: str) -> None:
    """What can be known before the dataset is written."""
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", repo):
        raise UsageError(f"A repository is named USER/NAME, not {repo!r}.")
    if not hub.get_token():
        raise PipelineError(
            "Uploading needs a Hub token with write access. Set HF_TOKEN, or run `hf auth login`."
        )


def upload(written: PublishReport, repo: str, *, public: bool) -> PublishReport:
    """The card names the shards, so it goes last: until then, readers load the earlier upload whole.

    That upload's data files are deleted along with the card or after it, and nothing else is.
    """
    api = hub.HfApi()
    try:
        url = api.create_repo(repo, repo_type="dataset", private=not public, exist_ok=True)
        present = api.dataset_info(repo)
        if not public and not present.private:
            raise PipelineError(f"{repo} exists and is public. Pass --public to upload to it all the same.")
        stale = {file.rfilename for file in present.siblings or ()} - set(written.files)
        card_last = sorted(written.files, key=lambda name: name == "README.md")
        operations: list[hub.CommitOperation] = [
            *(hub.CommitOperationAdd(name, written.folder / name) for name in card_last),
            *(hub.CommitOperationDelete(name) for name in sorted(stale) if _OUR_SHARD.fullmatch(name)),
        ]
        for start in range(0, len(operations), _FILES_IN_A_COMMIT):
            some = operations[start : start + _FILES_IN_A_COMMIT]
            api.create_commit(repo, some, repo_type="dataset", commit_message="Publish kernel traces")
    except PipelineError:
        raise
    except Exception as error:  # the client lets the errors of several HTTP and transfer libraries through
        refused = isinstance(error, HfHubHTTPError)
        cause = (error.server_message if isinstance(error, HfHubHTTPError) else None) or " ".join(
            str(error).split()
        )
        raise PipelineError(
            f"{'The Hub refused' if refused else 'Could not finish'} the upload to {repo}: {cause.rstrip('.')}. "
            f"The dataset is complete in {written.folder}; call again to upload it."
        ) from error
    notes = [*written.notes]
    if public and present.private:
        notes.append(f"{repo} was private and stays so. You can make it public in its settings on the Hub.")
    if any(_OUR_SHARD.fullmatch(file.rfilename) for file in present.siblings or ()):
        notes.append(
            "The repository's earlier commits keep what was published before. To withdraw that, squash its history."
        )
    return replace(written, url=str(url), notes=notes)

"""Issues, and their place in a project. Each step may be repeated, so another try finishes the first."""

import asyncio
from datetime import UTC, datetime, timedelta
from typing import Any

from hermes_sidecars.broker import Refused
from hermes_sidecars.broker.github.api import Caller
from hermes_sidecars.broker.github.publishing import Body, Published, Publisher, Title, comment, mark_of, same_title
from hermes_sidecars.errors import Problem

REMEMBERED_DAYS = 30
PROJECT = """query($owner: String!, $number: Int!) { repositoryOwner(login: $owner) { ... on ProjectV2Owner {
  projectV2(number: $number) {
    id field(name: "Status") { ... on ProjectV2SingleSelectField { id options { id name } } }
} } } }"""
ADD = """mutation($input: AddProjectV2ItemByIdInput!) { addProjectV2ItemById(input: $input) {
  item { id fieldValueByName(name: "Status") { __typename } }
} }"""
SET = """mutation($input: UpdateProjectV2ItemFieldValueInput!) {
  updateProjectV2ItemFieldValue(input: $input) { projectV2Item { id } }
}"""


class Issues(Publisher):
    async def github_file_issue(self, repository: str, title: Title, body: Body, sources: list[str]) -> Published:
        """File one issue, into the repository's project if it has one.

        `sources` are URLs, or paths in the wiki's raw/. If this fails half-way, make the same call again.
        """
        name, user = self.listed(repository), self.github.as_user()
        async with self.one_at_a_time:
            title, public = " ".join(self.prose(title).split()), not (await user.get(f"/repos/{name}"))["private"]
            mark, project = mark_of(title, self.prose(body)), await _project(user, name, self.allowed[name])
            text = self.description(body, sources, public, [mark])
            issue = found = await _earlier(user, name, title, mark)
            if not found:
                if public:
                    await asyncio.to_thread(self.privacy.check, "\n".join([title, body, *sources]), "")
                self.caps.spend(f"issues to {name}", self.allowed[name]["daily"], mark)
                issue = await user.post(f"/repos/{name}/issues", title=title, body=text)
            if project:
                added = await user.graphql(ADD, input={"projectId": project["id"], "contentId": issue["node_id"]})
                item = added["addProjectV2ItemById"]["item"]
                if project["status"] and not (found and item["fieldValueByName"]):  # Someone may have moved it since.
                    await user.graphql(
                        SET, input={"projectId": project["id"], "itemId": item["id"], **project["status"]}
                    )
        return Published(
            summary=f"{'Already filed as' if found else 'Filed'} {issue['html_url']}.", url=issue["html_url"]
        )


async def _earlier(user: Caller, name: str, title: str, mark: str) -> Any:
    """This very issue, if it was filed before. Another with its title is a duplicate."""
    since = f"{datetime.now(UTC) - timedelta(REMEMBERED_DAYS):%Y-%m-%dT%H:%M:%SZ}"
    for query in {"state": "open"}, {"state": "closed", "since": since}:
        async for issue in user.pages(f"/repos/{name}/issues", **query):
            if "pull_request" not in issue and comment(mark) in (issue["body"] or ""):
                return issue
            if "pull_request" not in issue and same_title(issue["title"], title):
                raise Refused("duplicates", f"{issue['html_url']} has this title, and is {issue['state']}.")
    return None


async def _project(user: Caller, name: str, fields: dict[str, Any]) -> dict[str, Any] | None:
    if not fields["project"]:
        return None
    owner = (await user.graphql(PROJECT, owner=name.partition("/")[0], number=fields["project"]))["repositoryOwner"]
    if not (project := owner and owner["projectV2"]):
        raise Problem(f"the token can't see project {fields['project']} of {name}'s owner")
    if not fields["status"]:
        return {"id": project["id"], "status": None}
    for option in (project["field"] or {}).get("options", []):
        if option["name"].casefold() == fields["status"].casefold():
            status = {"fieldId": project["field"]["id"], "value": {"singleSelectOptionId": option["id"]}}
            return {"id": project["id"], "status": status}
    raise Problem(f"project {fields['project']} has no status {fields['status']!r}. The operator must name another")

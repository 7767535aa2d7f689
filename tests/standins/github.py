"""GitHub, for one App and one PAT.

It verifies the App's JWT, holds each token to its origin and its repositories, pages its lists, checks a commit's
expected head, and runs GraphQL against the part of GitHub's schema that we use, with errors inside HTTP 200.
"""

import base64
import secrets
import time

import graphql
import jwt
from aiohttp import web
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.standins.server import Server

APP_ID, PAT, PAGE = 4242, "github_pat_" + "t" * 30, 2
SCHEMA = graphql.build_schema("""
    type Query { repositoryOwner(login: String!): RepositoryOwner }
    interface RepositoryOwner { login: String }
    interface ProjectV2Owner { projectV2(number: Int!): ProjectV2 }
    type Organization implements RepositoryOwner & ProjectV2Owner { login: String, projectV2(number: Int!): ProjectV2 }
    type ProjectV2 { id: ID!, field(name: String!): ProjectV2FieldConfiguration }
    union ProjectV2FieldConfiguration = ProjectV2SingleSelectField
    type ProjectV2SingleSelectField { id: ID!, options: [Option!]! }
    type Option { id: String!, name: String! }
    type ProjectV2Item { id: ID!, fieldValueByName(name: String!): Option }
    input CommittableBranch { repositoryNameWithOwner: String, branchName: String }
    input CommitMessage { headline: String!, body: String }
    input FileAddition { path: String!, contents: String! }
    input FileChanges { additions: [FileAddition!] }
    input CreateCommitOnBranchInput {
      branch: CommittableBranch!, expectedHeadOid: String!, message: CommitMessage!, fileChanges: FileChanges }
    input AddProjectV2ItemByIdInput { projectId: ID!, contentId: ID! }
    input ProjectV2FieldValue { singleSelectOptionId: String }
    input UpdateProjectV2ItemFieldValueInput { projectId: ID!, itemId: ID!, fieldId: ID!, value: ProjectV2FieldValue! }
    type Commit { oid: String! }
    type Payload { commit: Commit, item: ProjectV2Item, projectV2Item: ProjectV2Item }
    type Mutation {
      createCommitOnBranch(input: CreateCommitOnBranchInput!): Payload
      addProjectV2ItemById(input: AddProjectV2ItemByIdInput!): Payload
      updateProjectV2ItemFieldValue(input: UpdateProjectV2ItemFieldValueInput!): Payload }
""")
_KEY = rsa.generate_private_key(65537, 2048)
_PUBLIC = jwt.Key.load(_KEY.public_key(), "RS256")
APP_KEY = _KEY.private_bytes(
    serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
).decode()


class Repository:
    def __init__(self, private, files):
        self.private, self.refs, self.pulls, self.issues, self.rules = private, {"main": "first"}, [], [], []
        self.commits = {"first": {"files": files, "signed": False}}

    def files(self, branch):
        return self.commits[self.refs[branch]]["files"]


class GitHub(Server):
    names, address = ("api.github.com",), "127.0.0.3"

    def __init__(self):
        self.repositories = {
            "acme/docs": Repository(False, {"docs/kiln.md": "Kilns are warm.\n"}),
            "acme/inner": Repository(True, {"docs/plan.md": "We will quietly buy the other pottery in May.", "x": ""}),
        }
        self.tokens, self.items, self.bypass = {}, {}, "never"
        self.expiry, self.faults = "2999-01-01 08:15:54 UTC", []
        """Each is (a word of the request, "before" or "after" it is acted on, the response to give instead)."""

    def routes(self):
        return [web.route("*", "/{path:.*}", self._handle)]

    async def _handle(self, request):
        seen = f"{request.method} {request.path} {await request.text()}"
        fault = next((fault for fault in self.faults if fault[0] in seen), None)
        if fault:
            self.faults.remove(fault)
        if fault and fault[1] == "before":
            return fault[2]
        if "User-Agent" not in request.headers:
            raise web.HTTPForbidden
        reply = self._answer(request, await request.json() if request.method == "POST" else {})
        if fault:
            return fault[2]
        if isinstance(reply, list) and "/contents" not in request.path:
            page = int(request.query.get("page", 1))
            following = request.url.update_query(page=page + 1)
            link = {"Link": f'<{following}>; rel="next"'} if len(reply) > page * PAGE else {}
            return web.json_response(reply[(page - 1) * PAGE : page * PAGE], headers=link)
        expiry = (
            {"GitHub-Authentication-Token-Expiration": self.expiry} if PAT in request.headers["Authorization"] else {}
        )
        status = 201 if request.method == "POST" and "graphql" not in seen else 200
        return web.json_response(reply, status=status, headers=expiry)

    def _answer(self, request, body):
        token, parts = request.headers["Authorization"].removeprefix("Bearer "), request.path.split("/")[1:]
        if parts[0] == "app" or parts[-1] == "installation":
            return self._as_app(token, body)
        if token != PAT and token not in self.tokens:
            raise web.HTTPUnauthorized(text='{"message": "Bad credentials"}')
        if parts == ["graphql"]:
            return self._graphql(token, body)
        repository = self.repositories.get(name := "/".join(parts[1:3]))
        ours = name in self.tokens.get(token, [])
        if not repository or (repository.private and not ours and token != PAT):
            raise web.HTTPNotFound
        if request.method == "POST" and not (token == PAT if parts[3] == "issues" else ours):
            raise web.HTTPForbidden(text='{"message": "Resource not accessible"}')
        return self._rest(request.method, name, repository, parts[3:], request.query, body)

    def _as_app(self, token, body):
        try:
            claims = jwt.decode(token, _PUBLIC, ["RS256"], issuer=str(APP_ID), options={"require": ["iat"]})
        except jwt.PyJWTError:
            raise web.HTTPUnauthorized from None
        if claims["exp"] > time.time() + 600:
            raise web.HTTPUnauthorized
        if not body:
            return {"id": 7}
        self.tokens[made := f"ghs_{secrets.token_hex(18)}"] = [f"acme/{name}" for name in body["repositories"]]
        return {"token": made}

    def _rest(self, method, name, repository, parts, query, body):
        def new(kind, into):
            url = f"https://github.com/{name}/{kind}/{len(into) + 1}"
            into.append({**body, "state": "open", "html_url": url, "node_id": url})
            return into[-1]

        match method, parts:
            case "GET", []:
                return {"private": repository.private, "default_branch": "main"}
            case "GET", ["git", "ref", "heads", *branch] if "/".join(branch) in repository.refs:
                return {"object": {"sha": repository.refs["/".join(branch)]}}
            case "POST", ["git", "refs"]:
                if (branch := body["ref"].removeprefix("refs/heads/")) in repository.refs:
                    raise web.HTTPUnprocessableEntity(text='{"message": "Reference already exists"}')
                repository.refs[branch] = body["sha"]
                return {"object": {"sha": body["sha"]}}
            case "GET", ["contents", *path]:
                files = repository.commits[query.get("ref", repository.refs["main"])]["files"]
                if (path := "/".join(path)) in files:
                    return {"encoding": "base64", "content": base64.encodebytes(files[path].encode()).decode()}
                if listed := [{"path": file, "type": "file"} for file in files if file.startswith(f"{path}/")]:
                    return listed
            case "GET", ["pulls" | "issues" as kind]:
                found = [item for item in getattr(repository, kind) if query["state"] in ("all", item["state"])]
                return [item for item in found if query.get("head") in (None, f"acme:{item.get('head')}")]
            case "POST", ["pulls"]:
                if repository.refs[body["head"]] == repository.refs[body["base"]]:
                    raise web.HTTPUnprocessableEntity(text='{"message": "No commits between them"}')
                return new("pull", repository.pulls)
            case "POST", ["issues"]:
                return new("issues", repository.issues)
            case "GET", ["rules", "branches", "main"]:
                return repository.rules
            case "GET", ["rulesets", _]:
                return {"current_user_can_bypass": self.bypass}
        raise web.HTTPNotFound

    def _graphql(self, token, body):
        def commit(_, input):
            name, branch = input["branch"]["repositoryNameWithOwner"], input["branch"]["branchName"]
            assert name in self.tokens.get(token, []), "Resource not accessible"
            repository = self.repositories[name]
            assert repository.refs[branch] == input["expectedHeadOid"], "Expected branch to point to another commit"
            added = {a["path"]: base64.b64decode(a["contents"]).decode() for a in input["fileChanges"]["additions"]}
            repository.commits[oid := secrets.token_hex(20)] = {
                "files": repository.files(branch) | added,
                "signed": True,
            }
            repository.refs[branch] = oid
            return {"commit": {"oid": oid}}

        def project(_, number):
            assert (token, number) == (PAT, 4), "Could not resolve to a ProjectV2"
            options = [{"id": "o1", "name": "Todo"}, {"id": "o2", "name": "Done"}]
            return {"id": "P4", "field": {"__typename": "ProjectV2SingleSelectField", "id": "F1", "options": options}}

        def add(_, input):
            assert (token, input["projectId"]) == (PAT, "P4"), "Resource not accessible"
            status = self.items.setdefault(input["contentId"], None)
            return {"item": {"id": input["contentId"], "fieldValueByName": status and {"id": status}}}

        def update(_, input):
            assert (token, input["fieldId"], input["itemId"] in self.items) == (PAT, "F1", True), "Not found"
            self.items[input["itemId"]] = input["value"]["singleSelectOptionId"]
            return {"projectV2Item": {"id": input["itemId"]}}

        root = {"createCommitOnBranch": commit, "addProjectV2ItemById": add, "updateProjectV2ItemFieldValue": update}
        root["repositoryOwner"] = {"__typename": "Organization", "projectV2": project}
        return graphql.graphql_sync(SCHEMA, body["query"], root, variable_values=body["variables"]).formatted

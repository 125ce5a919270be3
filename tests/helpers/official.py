"""τ²-bench's own evaluator, on a whole fresh database, with none of our state or scoring."""

import json

from turncredit.benchmarks.tau2.package import import_tau2


class OfficialEvaluator:
    def __init__(self, folder):
        self._retail = import_tau2(folder, "domains.retail.environment")
        self._messages = import_tau2(folder, "data_model.message")
        self._evaluator = import_tau2(folder, "evaluator.evaluator_env").EnvironmentEvaluator
        self._database = self._retail.RETAIL_DB_PATH.read_bytes()
        self.tasks = {task.id: task for task in self._retail.get_tasks()}

    def environment(self, solo_mode=False):
        return self._retail.get_environment(
            self._retail.RetailDB.model_validate_json(self._database)
        )

    def respond(self, environment, action):
        call = self._messages.ToolCall(name=action.name, arguments=dict(action.arguments))
        return environment.get_response(call)

    def task_for(self, request):
        actions = [
            {"action_id": str(index), "name": action.name, "arguments": dict(action.arguments)}
            for index, action in enumerate(request.gold_actions)
        ]
        return self._retail.Task(
            id=request.id,
            user_scenario={"instructions": "generated"},
            evaluation_criteria={"actions": actions},
        )

    def state_match(self, task, episode):
        """The evaluator also raises if any recorded tool result differs from its own."""
        trajectory = []
        for index, call in enumerate(episode.calls):
            asked = {"id": str(index), "name": call.name, "arguments": json.loads(call.arguments)}
            trajectory += [
                self._messages.AssistantMessage(role="assistant", tool_calls=[asked]),
                self._messages.ToolMessage(id=str(index), role="tool", content=call.result),
            ]
        return self._evaluator.calculate_reward(
            self.environment, task, trajectory
        ).db_check.db_match

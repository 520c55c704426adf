"""Choose the most accurate model for each task, grading questions in batches."""

import os
import random

import httpx2

BATCH = 100
# Unknown in real use: the share of each task's questions that each model gets right.
ACCURACY = {
    "code": {"small": 0.48, "large": 0.66, "tuned": 0.78},
    "maths": {"small": 0.35, "large": 0.71, "tuned": 0.58},
    "summaries": {"small": 0.86, "large": 0.75, "tuned": 0.62},
}


def grade(task: str, model: str) -> int:
    """Stands in for asking the model a fresh, random question of the task. 1 is right."""
    return int(random.random() < ACCURACY[task][model])


http = httpx2.Client(
    base_url=os.environ.get("PFWS_URL", "http://127.0.0.1:8000"),
    headers={"X-API-Key": os.environ.get("PFWS_API_KEY", "")},
    timeout=30,
)


def post(path: str, body: dict) -> dict:
    return http.post(path, json=body).raise_for_status().json()


definition = {
    "structure": {"kind": "slots"},
    "arms": [
        {"name": f"{task}/{model}", "slot": task, "payload": {"task": task, "model": model}}
        for task, models in ACCURACY.items()
        for model in models
    ],
    "reward": {"model": "bernoulli"},
    "epsilon": 0.02,  # so that it ends even if two models are equally good
}
name = post("/experiments", definition)["id"]

while (batch := post(f"/experiments/{name}/assignments", {"count": BATCH}))["status"] == "running":
    items = [
        {
            "experiment_id": name,
            "assignment_id": turn["assignment_id"],
            "rewards": {arm: grade(**payload) for arm, payload in turn["payloads"].items()},
        }
        for turn in batch["assignments"]
    ]
    for result in post("/feedback/batch", {"items": items})["results"]:
        if "code" in result:  # an item fails alone, in a reply that is still 200
            raise SystemExit(result["detail"])

decision = http.get(f"/experiments/{name}").raise_for_status().json()["decision"]
print(f"Decided in {decision['rounds']} rounds:", *decision["action"])

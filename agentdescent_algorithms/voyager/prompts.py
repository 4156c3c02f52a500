"""What the curriculum and the programmer are asked."""

CURRICULUM = """\
You choose goals for an agent that explores an environment, so that it learns to do as many \
different things as it can.

{manual}

The state now:
{state}

Completed goals: {completed}
Failed goals: {failed}

Choose one new, small goal that is within reach now, and whose success shows in the state. Do not \
repeat a completed goal. Come back to a failed one only once it has become easier.

Reply with one line:
Goal: <a short phrase>"""

PROGRAM = """\
{scene}{last_try}
Write one function that reaches the goal. Name it after the goal, and give it the one parameter \
env. It will be used again in other states, so let it get whatever it needs first, by calling \
stored skills where they fit. Reply with the function, in one ```python block."""

LAST_TRY = """
Your last try failed, and was undone.
{code}
What happened:
{feedback}
"""

DESCRIPTION = """\
```python
{code}```

This function reached the goal "{goal}". Say in one sentence what it achieves, and nothing else."""

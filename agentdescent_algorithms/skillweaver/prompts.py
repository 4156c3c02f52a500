"""What the model is asked, from choosing a skill to testing it."""

PROPOSE = """\
You choose what an agent should practise on a site, so that it learns the things that users do \
there most.

{manual}
Pages: {pages}

The first page:
{state}

Functions that it has already: {known}
Practices that failed: {failed}

Choose one new, short task whose success shows on the page. Say the result that a user wants, and \
not the clicks. Make up each value yourself and write it out, as in: Set the title to 'Spring'.

Reply with one line:
Task: <the task>"""

ACT = """\
You use a site by writing Python, one action at a time.

{manual}
Pages, each opened with env.goto: {pages}

{skills}

The first page:
{turns}

Task: {task}

If the last page above shows that the task is finished, reply DONE. Otherwise reply with only the \
next action, in one ```python block, and you will be shown the page after it. Use only the buttons \
and fields that the last page shows. `env` is defined already."""

WRITE = """\
An agent did this task on a site. Turn what worked into a function that can be used again.

{manual}
Pages: {pages}

Task: {task}

The first page:
{turns}

{name} Its first parameter is env, and the values that a user would choose are further \
parameters. Give it a docstring that says what it does. Its first action must be env.goto with a \
page's name. Leave out actions that were refused.
Reply with the function, in one ```python block."""

NEW = "Name the function for what it does."
REPAIR = """This function failed in a test:
```python
{code}```
{log}
Write it again under the same name, mended."""

REWRITE = """{request}

Your reply:
{reply}

It was refused: {problem} Reply with the whole function again, corrected."""

ARGUMENTS = """\
```python
{code}```

Choose realistic values to test this function with. Reply with one JSON object, whose keys are: \
{names}."""

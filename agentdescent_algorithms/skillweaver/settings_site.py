"""The demo's environment: a settings site, whose pages each have their own buttons."""

from __future__ import annotations

_FORMS = {
    "profile": ("nickname", "Edit", "Save"),
    "contact": ("email", "Change", "Confirm"),
    "region": ("city", "Unlock", "Apply"),
}


class Environment:
    """An account's settings. A field shows after a click, and a change counts once it is saved."""

    pages = ("home", "profile", "contact", "region")

    def __init__(self) -> None:
        self._saved = {field: "unset" for field, _, _ in _FORMS.values()}
        self.goto("home")

    def observe(self) -> str:
        saved = "; ".join(f"{field} = {value}" for field, value in self._saved.items())
        if self._page == "home":
            offer = "Links: " + ", ".join(f"{page} ({form[0]})" for page, form in _FORMS.items())
        else:
            field, opener, saver = _FORMS[self._page]
            offer = f"Field: {field}. Button: {saver}" if self._is_open else f"Button: {opener}"
        return f"Page: {self._page}. {offer}\nSaved: {saved}"

    def goto(self, page: str) -> None:
        """Open a page. What was not saved is lost."""
        if page not in self.pages:
            raise ValueError(f"there is no page {page}")
        self._page, self._is_open = page, False
        self._typed: dict[str, str] = {}

    def click(self, button: str) -> None:
        """Press a button, or follow a link, on this page."""
        if self._page == "home" and button in _FORMS:
            self.goto(button)
            return
        form = _FORMS.get(self._page)
        if form is None or button != form[2 if self._is_open else 1]:
            raise ValueError(f"there is no button {button} here")
        self._saved |= self._typed
        self._is_open = not self._is_open

    def fill(self, field: str, value: str) -> None:
        """Type into a field on this page."""
        if not self._is_open or field != _FORMS[self._page][0]:
            raise ValueError(f"there is no field {field} here")
        self._typed[field] = str(value)

// What every page needs from the browser. It may be loaded more than once.

// The second click of a double click can land on a button that the first has just put under the pointer, such as the
// next zone's Remove. Only the browser can tell that from a click that was meant, so it is dropped here.
window.dropRepeatedClick ??= (event) => {
  if (event.detail > 1 && event.target.closest?.('[class*="st-key-action-"]')) event.stopImmediatePropagation();
};
window.addEventListener("click", window.dropRepeatedClick, { capture: true });

// In a container with the key "enter-presses", Enter after some text presses the button, once the key is up and the text
// has been committed. An Enter that only confirms a composed word, as in Japanese, does not.
window.pressOnEnter ??= ({ key, isComposing, repeat, target }) => {
  const button = target.closest?.(".st-key-enter-presses")?.querySelector('[class*="st-key-action-"] button');
  if (button && key === "Enter" && target.value && !isComposing && !repeat) {
    target.addEventListener("keyup", () => button.click(), { once: true });
  }
};
window.addEventListener("keydown", window.pressOnEnter, { capture: true });

// Streamlit makes a step in the browser's history of each change to the URL's query, and one choice can be several
// changes. Back would then stop half way through a choice, so only a change of page is a step.
window.pushPage ??= history.pushState.bind(history);
history.pushState = (state, title, url) => {
  const isSamePage = new URL(url, location).pathname === location.pathname;
  (isSamePage ? history.replaceState.bind(history) : window.pushPage)(state, title, url);
};

"use strict";

// Copy buttons. Where the browser denies the clipboard, the text is left selected.
for (const button of document.querySelectorAll("button.copy")) {
  button.hidden = false;
  button.addEventListener("click", async () => {
    const code = button.previousElementSibling;
    try {
      await navigator.clipboard.writeText(code.textContent);
      button.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(code);
      button.textContent = "Selected";
    }
  });
  button.addEventListener("blur", () => { button.textContent = "Copy"; });
}

// The timeline's cursor, for a mouse, a finger and the keyboard.
for (const slider of document.querySelectorAll(".moments")) {
  const boxes = [...slider.children];
  const reading = slider.closest("figure").querySelector(".reading");
  let at = Math.max(boxes.findIndex((box) => box.matches(".chosen")), 0);

  const choose = (index) => {
    boxes[at].classList.remove("chosen");
    at = Math.min(Math.max(index, 0), boxes.length - 1);
    boxes[at].classList.add("chosen");
    reading.textContent = boxes[at].textContent;
    slider.ariaValueNow = at;
    slider.ariaValueText = reading.textContent;
  };
  const point = (event) => choose(boxes.findLastIndex((box) => box.getBoundingClientRect().left <= event.clientX));

  slider.addEventListener("pointerdown", point);
  slider.addEventListener("pointermove", point);
  slider.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1, PageUp: -10, PageDown: 10, Home: -Infinity, End: Infinity }[event.key];
    if (step) {
      event.preventDefault();
      choose(at + step);
    }
  });
  choose(at);
}

const [form, button, status, table] = ["form", "button", "#status", "table"].map((selector) =>
  document.querySelector(selector),
);
const element = (tag, keys) => Object.assign(document.createElement(tag), keys);
const { inputs, outputs } = await (await fetch("health")).json();

const boxes = inputs.map((name) => {
  const [label, box] = [element("label", { textContent: name }), element("textarea", { rows: 5, dir: "auto" })];
  label.append(box);
  document.querySelector("#inputs").append(label);
  return box;
});
boxes[0].focus();

function show(columns) {
  const row = (tag, texts) => {
    const cells = element("tr");
    cells.append(...texts.map((text) => element(tag, { textContent: text, dir: "auto" })));
    return cells;
  };
  const lines = columns[0][1].map((_, at) => row("td", columns.map(([, texts]) => texts[at])));
  table.replaceChildren(row("th", columns.map(([name]) => name)), ...lines);
}

form.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) button.click();
});

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const given = inputs.map((name, at) => [name, boxes[at].value.trimEnd().split("\n")]);
  button.disabled = true;
  try {
    const response = await fetch("run", { method: "POST", body: JSON.stringify(Object.fromEntries(given)) });
    const answer = await response.json();
    if (!response.ok) throw new Error(answer.error);
    show([...given, ...outputs.map((name) => [name, answer[name]])]);
    status.textContent = `${Math.round(answer.duration * 1000)} ms`;
  } catch (error) {
    table.replaceChildren();
    status.textContent = error.message;
  }
  button.disabled = false;
});

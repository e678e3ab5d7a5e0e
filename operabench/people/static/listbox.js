/** A list or grid of options with one active, which the arrow keys move. Focus stays on `owner`. */
export class Listbox {
  items = [];
  index = -1;

  constructor(element, render, owner = element) {
    Object.assign(this, { element, render, owner });
  }

  get active() {
    return this.items[this.index];
  }

  get columns() {
    const { display, gridTemplateColumns } = getComputedStyle(this.element);
    return display === "grid" ? gridTemplateColumns.split(" ").length : 1;
  }

  show(items, index) {
    const options = document.createDocumentFragment();
    items.forEach((item, number) => {
      const option = Object.assign(this.render(item), { id: `${this.element.id}-${number}`, role: "option" });
      option.dataset.index = number;
      options.append(option);
    });
    this.items = items;
    this.element.replaceChildren(options);
    this.activate(index);
  }

  activate(index) {
    this.element.querySelector(".active")?.classList.remove("active");
    this.index = Math.min(Math.max(index, 0), this.items.length - 1);
    const option = this.element.children[this.index];
    option?.classList.add("active");
    option?.scrollIntoView({ block: "nearest" });
    this.owner.setAttribute("aria-activedescendant", option?.id ?? "");
  }

  mark(isSelected = item => item === this.active) {
    this.items.forEach((item, number) => (this.element.children[number].ariaSelected = isSelected(item)));
  }

  /** Activates the option that a click or key asks for, and returns whether there was one. */
  follow(event) {
    if (event.type === "click") {
      const option = event.target.closest("[role=option]");
      if (option) this.activate(Number(option.dataset.index));
      return Boolean(option);
    }
    const row = this.columns;
    const steps = { ArrowDown: row, ArrowUp: -row, PageDown: 5 * row, PageUp: -5 * row };
    if (this.owner === this.element) Object.assign(steps, { Home: -Infinity, End: Infinity });
    if (row > 1) Object.assign(steps, { ArrowRight: 1, ArrowLeft: -1 });
    if (!(event.key in steps) || event.altKey) return false;
    event.preventDefault();
    this.activate(this.index + steps[event.key]);
    return true;
  }
}

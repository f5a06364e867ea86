// What the reader chose. It is kept in the address's fragment, so that a link brings back the view.

class Address {
  #values = new URLSearchParams();

  load() {
    // A fragment such as `#findings` is a place on the page, and no choice.
    const choices = location.hash.includes("=") ? location.hash.slice(1) : "";
    this.#values = new URLSearchParams(choices);
  }

  keys() {
    return [...this.#values.keys()];
  }

  get(key) {
    return this.#values.get(key) ?? "";
  }

  // An empty value removes its key.
  update(changes) {
    for (const [key, value] of Object.entries(changes)) {
      if (value) this.#values.set(key, value);
      else this.#values.delete(key);
    }
    this.#store();
  }

  clear() {
    this.#values = new URLSearchParams();
    this.#store();
  }

  #store() {
    history.replaceState(null, "", `#${this.#values}`);
  }
}

const address = new Address();

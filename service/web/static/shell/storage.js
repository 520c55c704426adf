// Text that lasts as long as the tab, and no longer than the key that it was seen with.

const items = [];

function withStorage(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null; // Where storage is blocked or full, it lasts until the page is left.
  }
}

export function kept(name) {
  let text = withStorage((storage) => storage.getItem(name));
  const item = {
    get: () => text,
    set(value) {
      text = value;
      withStorage((storage) => {
        storage.removeItem(name); // so that no older text outlives one that does not fit
        if (text) storage.setItem(name, text);
      });
    },
  };
  items.push(item);
  return item;
}

/** Also what only the other page has loaded. */
export function forgetAll() {
  for (const item of items) item.set(null);
  withStorage((storage) => {
    for (const name of Object.keys(storage)) if (name.startsWith("pfws.")) storage.removeItem(name);
  });
}

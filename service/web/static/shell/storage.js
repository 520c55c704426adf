// Text that lasts as long as the tab.

function withStorage(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null; // Where storage is blocked, it lasts until the page is left.
  }
}

export function kept(item) {
  let text = withStorage((storage) => storage.getItem(item));
  return {
    get: () => text,
    set(value) {
      text = value;
      withStorage((storage) => (text ? storage.setItem(item, text) : storage.removeItem(item)));
    },
  };
}

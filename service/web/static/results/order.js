// Lists keep the order in which they were first shown, so that no row moves under the reader.

export function newOrders() {
  const places = new Map(); // by list, and then by item
  const outdated = new Set();
  return {
    /** `items` are in the order that they would have now. One that is new goes last. */
    inSteadyOrder(list, items, keyOf = (item) => item.name) {
      if (!places.has(list)) places.set(list, new Map());
      const own = places.get(list);
      for (const key of items.map(keyOf)) if (!own.has(key)) own.set(key, own.size);
      const steady = items.toSorted((first, second) => own.get(keyOf(first)) - own.get(keyOf(second)));
      if (steady.every((item, index) => item === items[index])) outdated.delete(list);
      else outdated.add(list);
      return steady;
    },
    isOutdated: (list) => outdated.has(list),
    forget: () => places.clear(),
  };
}

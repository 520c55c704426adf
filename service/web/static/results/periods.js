// The history, as stretches with a similar number of rounds. Its own points lie ever further apart.

const MOST_PERIODS = 16;
const SHORTEST_PERIOD = 20; // rounds; shorter ones show only noise
const START = { rounds: 0, allocation: {} };

/** Each is `{ from, to, points }`. Its `points` run from `from` to `to`, both included. */
export function periodsOf(points) {
  const last = points.at(-1);
  const least = Math.max((last?.rounds ?? 0) / MOST_PERIODS, SHORTEST_PERIOD);
  const periods = [];
  let open = [START];
  for (const point of points) {
    open.push(point);
    if (point === last || Math.min(point.rounds - open[0].rounds, last.rounds - point.rounds) >= least) {
      periods.push({ from: open[0], to: point, points: open });
      open = [point];
    }
  }
  return periods;
}

/** An arm can have a name such as `constructor`, which every object seems to hold. */
export const entryFor = (arm, byArm) => (Object.hasOwn(byArm, arm) ? byArm[arm] : null);

const rewardsBy = ({ rounds, allocation }, arm) => Math.round(rounds * entryFor(arm, allocation));

export function shareIn({ from, to }, arm) {
  // A round's rewards can come in parts, and so count in a later period than the round does.
  return Math.min(Math.max((rewardsBy(to, arm) - rewardsBy(from, arm)) / (to.rounds - from.rounds), 0), 1);
}

/** The plain mean of the arm's rewards in the period, or null if it had none. */
export function meanIn({ points }, arm) {
  let [rewards, total] = [0, 0];
  for (const [index, point] of points.slice(1).entries()) {
    const [mean, more] = [entryFor(arm, point.means), rewardsBy(point, arm) - rewardsBy(points[index], arm)];
    if (mean !== null && more > 0) [rewards, total] = [rewards + more, total + more * mean];
  }
  return rewards ? total / rewards : null;
}

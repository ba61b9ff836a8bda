// Randomizes a survey's answers on this device. True answers are neither sent nor stored.
// Every probability is worked out here from the ε on the page: the server supplies none.
"use strict";

// ---- Chance ----

function word() {
  return crypto.getRandomValues(new Uint32Array(1))[0];
}

function coin(probability) {
  return (word() >>> 11) * 2 ** 32 + word() < probability * 2 ** 53;
}

// A whole number below `sides`. Words past the last whole multiple are drawn again.
function die(sides) {
  if (!Number.isInteger(sides) || sides < 1 || sides > 2 ** 32) throw new RangeError("sides");
  for (;;) {
    const drawn = word();
    if (drawn < 2 ** 32 - (2 ** 32 % sides)) return drawn % sides;
  }
}

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
// e^ε - 1, a hair less, so that no rounding can pass ε.
const gain = (epsilon) => Math.expm1(Math.min(epsilon, 12) * (1 - 1e-9));
// By how much a bit is likelier kept than flipped.
const lean = (epsilon) => gain(epsilon) / (gain(epsilon) + 2);
const flip = (bit, leaning) => Number(coin((1 + leaning) / 2) === Boolean(bit));
// Rounds a number from -1 to 1 to either end, keeping its mean.
const toBit = (value) => Number(coin((1 + value) / 2));

// The answer stays, or gives way to a fair draw among all the choices.
function respond(answer, choices, epsilon) {
  if (!Number.isInteger(answer) || answer < 0 || answer >= choices) throw new RangeError("answer");
  return coin(gain(epsilon) / (gain(epsilon) + choices)) ? answer : die(choices);
}

const total = (numbers) => numbers.reduce((sum, each) => sum + each, 0);
// A place drawn by its weight: the draw stops at each, or goes on to the next.
const weighted = (weights) => weights.findIndex((weight, place) => weight > 0 && coin(weight / total(weights.slice(place))));

// ---- Protocols: each turns one answer into a few whole numbers, within e^ε ----

const PRIME = 2 ** 31 - 1;
const hash = ([a, b, c], value, buckets) => ((((a * value + b) % PRIME) * value + c) % PRIME) % buckets;

const PROTOCOLS = {
  warner: (answer, epsilon) => [flip(answer, lean(epsilon))],
  krr: (answer, epsilon, { size }) => [respond(answer, size, epsilon)],
  oue: (answer, epsilon, { size }) => times(size, (place) => flip(0, place === answer ? 0 : lean(epsilon))),
  olh(answer, epsilon, { buckets }) {
    const seed = times(3, () => die(PRIME));
    return [...seed, respond(hash(seed, answer, buckets), buckets, epsilon)];
  },
  orr(answer, epsilon, { buckets, seeds }) {
    const cohort = die(seeds.length);
    return [cohort, respond(hash(seeds[cohort], answer, buckets), buckets, epsilon)];
  },
  // The memo has a permanent answer for every option, so it does not show which was chosen.
  rappor(answer, epsilon, { size, bits, seeds }, memo) {
    memo.cohort ??= die(seeds.length);
    const hashes = seeds[memo.cohort];
    const [once, ever] = [1, 2].map((factor) => lean((factor * epsilon) / (2 * hashes.length)));
    const isSet = (option, bit) => hashes.some((seed) => hash(seed, option, bits) === bit);
    memo.permanent ??= times(size, (option) => times(bits, (bit) => flip(isSet(option, bit), ever)));
    return [memo.cohort, ...memo.permanent[answer].map((bit) => flip(bit, once / ever))];
  },
  shist(text, epsilon, { size, multipliers }) {
    const bytes = times(size, (place) => text.charCodeAt(place) || 0).flatMap((unit) => [unit >> 8, unit & 255]);
    const [channel, ...digests] = multipliers.map((by) => bytes.reduce((sum, byte) => ((sum + byte) * by) % PRIME, 1));
    const columns = [...bytes.map((byte) => (channel % 64) * 256 + byte), ...digests.map((digest) => digest % 16384)];
    const [part, row] = [die(3 * size), die(16384)];
    const ones = (row & columns[part]).toString(2).replaceAll("0", "").length;
    return [part, row, flip(ones % 2 === 0, lean(epsilon))];
  },
  duchi(values, epsilon, { size }) {
    const corner = times(size | 1, (place) => (place < size ? toBit(values[place]) : 1));
    const drawn = corner.map(() => die(2));
    const agrees = 2 * drawn.filter((bit, place) => bit === corner[place]).length > corner.length;
    return flip(agrees, lean(epsilon)) ? drawn : drawn.map((bit) => 1 - bit);
  },
  harmony(values, epsilon, { size }) {
    const place = die(size);
    return [place, flip(toBit(values[place]), lean(epsilon))];
  },
  piecewise(values, epsilon, { size, cells, width }) {
    // A cell that only the window can reach would give the answer away.
    const fits = [cells, width].every(Number.isInteger) && 0 < width && width <= cells && cells <= 2 ** 32;
    if (!fits || !Array.isArray(values)) throw new RangeError("window");
    const place = die(size);
    const exact = ((1 + values[place]) / 2) * (cells - width);
    const start = Math.floor(exact) + Number(coin(exact % 1));
    return [place, coin(gain(epsilon) / (gain(epsilon) + cells / width)) ? start + die(width) : die(cells)];
  },
  // Whatever the weights, the answer's own are used just rarely enough for ε.
  levels(values, epsilon, { size, marks, weights }) {
    const [common, ...own] = weights;
    const isRow = (row) => row.length === marks.length && row.every((each) => Number.isInteger(each) && each >= 0) && total(row) > 0 && total(row) < 2 ** 50;
    // A level that the common weights all but never reach would give the answer away.
    const fits = own.length > 1 && weights.every(isRow) && common.every((each) => each * 2 ** 20 >= total(common));
    if (!fits || !Array.isArray(values)) throw new RangeError("weights");
    const ratio = Math.max(...own.flatMap((row) => row.map((each, at) => each / total(row) / (common[at] / total(common)))));
    const place = die(size);
    const exact = ((1 + values[place]) / 2) * (own.length - 1);
    const step = Math.floor(exact) + Number(coin(exact % 1));
    return [place, marks[weighted(coin(gain(epsilon) / (gain(epsilon) + ratio)) ? own[step] : common)]];
  },
};

// Picks travel as a row of -1 and 1, or as one pick drawn from a list that is padded with "none".
function encode({ kind, most, protocol }, answer) {
  if (kind !== "multiple" && kind !== "key_value") return answer;
  if (["duchi", "harmony"].includes(protocol.name)) return times(protocol.size, (at) => (answer.includes(at) ? 1 : -1));
  const pick = answer[die(most)];
  if (pick === undefined) return protocol.size - 1;
  return kind === "multiple" ? pick : 2 * pick.key + toBit(pick.value);
}

const isWithin = (survey, displayed) => Number(survey.epsilon) > 0 && Number(survey.epsilon) <= Number(displayed);

// Either ε is split among all the questions, or one question is drawn and gets all of it.
function randomize(survey, answers, displayed, memo) {
  if (!isWithin(survey, displayed)) throw new RangeError("epsilon");
  const count = survey.questions.length;
  const sampled = survey.allocation === "sample";
  if (sampled) memo.question ??= die(count);
  const epsilon = Number(survey.epsilon) / (sampled ? 1 : count);
  const parts = survey.questions.map((question, place) => {
    if (sampled && place !== memo.question) return null;
    const { protocol } = question;
    return PROTOCOLS[protocol.name](encode(question, answers[place]), epsilon, protocol, (memo[place] ??= {}));
  });
  return { epsilon: survey.epsilon, parts };
}

// ---- The page. Its questions stand outside the form, which holds nothing but the report ----

// Positions for options and numbers from -1 to 1, or undefined if the answer will not do.
function readAnswer({ kind, most, minimum, maximum, length, narrowed }, fieldset) {
  const inputs = [...fieldset.querySelectorAll("input")];
  if (kind === "text") {
    const text = inputs[0].value.normalize("NFKC").trim().toLowerCase();
    return text.length <= length ? text : undefined;
  }
  if (kind === "number" || kind === "key_value") {
    const given = inputs.flatMap((input, key) => (input.value || input.validity.badInput ? [key] : []));
    const amounts = given.map((key) => Math.min(inputs[key].valueAsNumber, narrowed ? maximum : Infinity));
    const values = amounts.map((amount) => (2 * (amount - minimum)) / (maximum - minimum) - 1);
    if (!values.every((value) => Math.abs(value) <= 1)) return undefined;
    if (kind === "number") return given.length === inputs.length ? values : undefined;
    return given.length <= most ? given.map((key, at) => ({ key, value: values[at] })) : undefined;
  }
  const picks = inputs.flatMap((input, place) => (input.checked ? [place] : []));
  if (kind === "multiple") return picks.length <= most ? picks : undefined;
  return picks[0];
}

// A browser may have no storage. Each report is then a first one, which is what it is charged as.
function stored(storage, key, value) {
  try {
    if (value) window[storage].setItem(key, JSON.stringify(value));
    return JSON.parse(window[storage].getItem(key));
  } catch {
    return null;
  }
}

const element = (id) => document.getElementById(id);
const memoKeyOf = ({ respondent, epsilon }) => `survey/${respondent}/${epsilon}`;
const reportKeyOf = (device) => `${memoKeyOf(device)}/${device.round}`;
const COUNTED = "counted";

// Beside RAPPOR's memo a report shows which answer it came from, so it is kept no longer than it is needed.
function forget(device) {
  for (const storage of ["localStorage", "sessionStorage"]) stored(storage, reportKeyOf(device), COUNTED);
}

function start() {
  const survey = JSON.parse(element("questionnaire").textContent);
  const displayed = () => element("displayed-epsilon").textContent;
  const fieldsets = [...element("questions").querySelectorAll("fieldset")];
  const [memoKey, reportKey] = [memoKeyOf(survey), reportKeyOf(survey)];

  function show(report) {
    element("questions").querySelectorAll("input").forEach((input) => Object.assign(input, { checked: false, value: "" }));
    element("questions").hidden = true;
    if (report === COUNTED) {
      element("sending").hidden = true;
      element("already-counted").hidden = false;
      return;
    }
    element("shown").textContent = element("report").value = JSON.stringify(report);
    element("sending").hidden = element("send").disabled = false;
    element("sending").focus();
  }

  function draw() {
    const answers = survey.questions.map((question, place) => readAnswer(question, fieldsets[place]));
    fieldsets.forEach((fieldset, place) => {
      fieldset.querySelector(".errorlist").hidden = !fieldset.classList.toggle("wrong", answers[place] === undefined);
    });
    if (answers.includes(undefined)) return fieldsets[answers.indexOf(undefined)].querySelector("input").focus();
    const memo = stored("localStorage", memoKey) ?? {};
    const report = randomize(survey, answers, displayed(), memo);
    if (survey.repeated) stored("localStorage", memoKey, memo);
    // Two draws could be averaged, so a reload or a failed send meets this one again.
    stored("sessionStorage", reportKey, report);
    show(report);
  }

  // Another tab may have drawn too. The first report to leave this browser is the only one that does.
  function send(event) {
    const first = stored("localStorage", reportKey);
    if (!first) return stored("localStorage", reportKey, JSON.parse(element("report").value));
    if (JSON.stringify(first) === element("report").value) return;
    event.preventDefault();
    show(first);
  }

  element("no-script").hidden = true;
  element("refused").hidden = isWithin(survey, displayed());
  if (!isWithin(survey, displayed())) return;
  element("sending").addEventListener("submit", send);
  const earlier = stored("localStorage", reportKey) ?? stored("sessionStorage", reportKey);
  if (earlier) return show(earlier);
  [...fieldsets, element("randomize")].forEach((control) => (control.disabled = false));
  element("randomize").addEventListener("click", draw);
}

if (element("questionnaire")) start();
if (element("counted")) forget(JSON.parse(element("counted").textContent));

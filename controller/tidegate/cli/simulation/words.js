// Puts times and amounts into words.

const MINUTE = 60;
const HOUR = 3600;
const DAY = 86400;
const NONE = "–";
const BINARY_SUFFIXES = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const DECIMAL_SUFFIXES = ["", "k", "M", "G", "T", "P", "E"];

function toTenths(value) {
  return Number(value.toFixed(1));
}

function twoUnits(large, largeUnit, small, smallUnit) {
  if (!small) return large + largeUnit;
  return large + largeUnit + String(small).padStart(2, "0") + smallUnit;
}

function duration(seconds) {
  if (seconds == null) return NONE;
  if (seconds < 59.95) return `${toTenths(seconds)}s`;
  const whole = Math.round(seconds);
  const hours = Math.floor(whole / HOUR);
  const minutes = Math.floor(whole / MINUTE) % 60;
  if (hours >= 48) return twoUnits(Math.floor(hours / 24), "d", hours % 24, "h");
  if (hours) return twoUnits(hours, "h", minutes, "m");
  return twoUnits(minutes, "m", whole % MINUTE, "s");
}

// Words a moment in full. A duration's two units would not do: rows that are days in may be seconds apart.
function moment(seconds) {
  const parts = [
    [Math.floor(seconds / DAY), "d"],
    [Math.floor(seconds / HOUR) % 24, "h"],
    [Math.floor(seconds / MINUTE) % 60, "m"],
    [toTenths(seconds % MINUTE), "s"],
  ];
  const needed = parts.filter(([count]) => count);
  return needed.flat().join("") || "0s";
}

function withSuffix(value, base, suffixes) {
  let scaled = value;
  let power = 0;
  while (scaled >= base && power < suffixes.length - 1) {
    scaled /= base;
    power += 1;
  }
  return threeDigits(scaled) + suffixes[power];
}

function threeDigits(value) {
  if (value >= 100) return String(Math.round(value));
  return String(Number(value.toPrecision(3)));
}

// Rounds an amount of a resource as the terminal does.
function amount(value, resource) {
  const isBytes = /(memory|storage)$|^hugepages-/.test(resource);
  if (isBytes) return withSuffix(value, 1024, BINARY_SUFFIXES);
  if (value >= 10000) return withSuffix(value, 1000, DECIMAL_SUFFIXES);
  return threeDigits(value);
}

function percent(share) {
  if (share == null) return NONE;
  return `${Math.round(share * 100)}%`;
}

// Words the use of a resource's quota, such as "94% of 64".
function quotaUse(resource) {
  if (!resource?.nominalQuota) return NONE;
  return `${percent(resource.utilisation)} of ${amount(resource.nominalQuota, resource.name)}`;
}

function jobCount(count) {
  return count === 1 ? "1 Job" : `${count} Jobs`;
}

-- For wrk. Each line of the file is a path to GET, or a path, a space and a JSON body to POST.
local requests, sent = {}, 0

function init(args)
  local headers = {
    ["Content-Type"] = "application/json",
    ["Authorization"] = wrk.headers["Authorization"],
    ["Host"] = wrk.headers["Host"],
  }
  for line in io.lines(args[1]) do
    local path, body = line:match("^(%S+) (.+)$")
    requests[#requests + 1] = path and wrk.format("POST", path, headers, body)
      or wrk.format("GET", line)
  end
end

function request()
  sent = sent + 1
  return requests[sent % #requests + 1]
end

function done(summary, latency)
  local errors = summary.errors
  print(summary.requests, summary.duration, latency:percentile(50), latency:percentile(99),
    errors.connect + errors.read + errors.write + errors.status + errors.timeout)
end

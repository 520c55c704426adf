-- For wrk. Each line of the file is a path, or a JSON body for POST /feedback.
local requests, sent = {}, 0

function init(args)
  for line in io.lines(args[1]) do
    local is_path = line:sub(1, 1) == "/"
    requests[#requests + 1] = is_path and wrk.format("GET", line)
      or wrk.format("POST", "/feedback", {
        ["Content-Type"] = "application/json",
        ["Authorization"] = wrk.headers["Authorization"],
        ["Host"] = wrk.headers["Host"],
      }, line)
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

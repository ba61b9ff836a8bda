-- For wrk: posts each line of one file in turn, and writes each status and answer to another.
local requests, sent, answers = {}, 0, nil

function init(args)
  for body in io.lines(args[1]) do
    requests[#requests + 1] = wrk.format("POST", nil, nil, body)
  end
  answers = io.open(args[2], "w")
  answers:setvbuf("line")
end

function request()
  sent = sent + 1
  return requests[(sent - 1) % #requests + 1]
end

function response(status, headers, body)
  answers:write(status, " ", (body:gsub("\n", " ")), "\n")
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format('{"requests": %d, "seconds": %f, "p99": %f, "lost": %d}', summary.requests,
    summary.duration / 1e6, latency:percentile(99) / 1e3, errors.connect + errors.read + errors.write))
end

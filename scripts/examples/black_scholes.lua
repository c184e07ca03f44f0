-- Prices European options by the Black-Scholes formula: one, a table of them, and a million.
local la = require "lunarray"

local rate, volatility = 0.05, 0.2

---@param x lunarray.Array
---@return lunarray.Array
local function normal_cdf(x)
  return 0.5 * la.erfc(-x / math.sqrt(2))
end

---@param spot lunarray.Array|number
---@param strike lunarray.Array
---@param years lunarray.Array
---@return lunarray.Array call, lunarray.Array put
local function price(spot, strike, years)
  local spread = volatility * la.sqrt(years)
  local d1 = (la.log(spot / strike) + (rate + volatility ^ 2 / 2) * years) / spread
  local discounted = strike * la.exp(-rate * years)
  local call = spot * normal_cdf(d1) - discounted * normal_cdf(d1 - spread)
  return call, call - spot + discounted
end

local call, put = price(100, la.array(100), la.array(1))
print(("at the money, for a year: call %.4f, put %.4f"):format(call:item(), put:item()))

-- A column of strikes and a row of expiries broadcast to every pair.
local calls = price(100, la.linspace(80, 120, 5), la.array({{0.25, 0.5, 1, 2}}))
print("calls by strike (80 to 120) and years (0.25, 0.5, 1, 2)", calls)

local count = 1000000
local book = price(la.linspace(50, 150, count), la.constant(100, count), la.linspace(0.1, 2, count))
print(("mean of %d calls %.3f"):format(count, book:mean()))

if la.can_show() then
  local spots = la.linspace(60, 140, 200)
  la.plot(spots, (price(spots, la.array(100), la.array({{0.01, 0.5, 2}}))),
          {title = "A call struck at 100", xlabel = "spot price", ylabel = "value",
           legend = {"about to expire", "half a year", "two years"}})
end

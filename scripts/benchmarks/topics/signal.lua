-- Fourier transforms and convolution.
local la = require "lunarray"

---@param x lunarray.Array
---@param kernel lunarray.Array
---@return lunarray.Array
local function blur(x, kernel)
  return x:convolve(kernel, "same")
end

---@type table<string, fun(...: any): ...>
local rows = {
  forward = la.fft, of_real = la.fft, inverse = la.ifft, real_forward = la.rfft,
  real_inverse = la.irfft, plane = la.fft2, inverse_plane = la.ifft2,
  shift = la.fftshift, shift_back = la.ifftshift,
  short = la.convolve, long = la.convolve, equal = la.convolve, integers = la.convolve,
  small_blur = blur, wide_blur = blur, solid_blur = blur,
}

function rows.of_rows(x)
  return x:rfft(nil, 2)
end

function rows.image(x)
  return x:rfft2():irfft2()
end

function rows.complex_volume(x)
  return x:fftn():ifftn()
end

function rows.real_frequencies(n)
  return la.rfftfreq(n, 1, "f64")
end

function rows.volume(x)
  return x:rfftn():irfftn()
end

function rows.frequencies(n)
  return la.fftfreq(n, 1, "f64")
end

function rows.medium(x, kernel)
  return x:correlate(kernel, "same")
end

return rows

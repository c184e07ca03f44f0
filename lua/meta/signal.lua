---@meta _
-- Fourier transforms and convolution.

---@class lunarray.Array
local Array = {}

---@alias lunarray.FftOptions {norm: "backward"|"ortho"|"forward"}
---@alias lunarray.ConvolutionMode "full"|"same"|"valid"
---@alias lunarray.ConvolutionOptions {method: "auto"|"direct"|"fft"}

---The Fourier transform along a dimension, by default the first, of `a` cut or padded to `length`.
---@param a lunarray.Array
---@param length? integer|lunarray.FftOptions
---@param dim? integer|lunarray.FftOptions
---@param options? lunarray.FftOptions
---@return lunarray.Array
function la.fft(a, length, dim, options) end
Array.fft = la.fft

---The inverse of `fft`.
---@param a lunarray.Array
---@param length? integer|lunarray.FftOptions
---@param dim? integer|lunarray.FftOptions
---@param options? lunarray.FftOptions
---@return lunarray.Array
function la.ifft(a, length, dim, options) end
Array.ifft = la.ifft

---The first `length // 2 + 1` values of the transform of a real array.
---@param a lunarray.Array
---@param length? integer|lunarray.FftOptions
---@param dim? integer|lunarray.FftOptions
---@param options? lunarray.FftOptions
---@return lunarray.Array
function la.rfft(a, length, dim, options) end
Array.rfft = la.rfft

---The inverse of `rfft`. `length` is the result's, and is even unless given.
---@param a lunarray.Array
---@param length? integer|lunarray.FftOptions
---@param dim? integer|lunarray.FftOptions
---@param options? lunarray.FftOptions
---@return lunarray.Array
function la.irfft(a, length, dim, options) end
Array.irfft = la.irfft

---`fft` along two dimensions, by default the first two.
---@param a lunarray.Array
---@param lengths? integer[]|lunarray.FftOptions
---@param dims? integer[]|lunarray.FftOptions
---@param options? lunarray.FftOptions
---@return lunarray.Array
function la.fft2(a, lengths, dims, options) end
Array.fft2 = la.fft2

---`ifft` along two dimensions, by default the first two.
---@param a lunarray.Array
---@param lengths? integer[]|lunarray.FftOptions
---@param dims? integer[]|lunarray.FftOptions
---@param options? lunarray.FftOptions
---@return lunarray.Array
function la.ifft2(a, lengths, dims, options) end
Array.ifft2 = la.ifft2

---`rfft` along two dimensions, by default the first two. The first of them is the halved one.
---@param a lunarray.Array
---@param lengths? integer[]|lunarray.FftOptions
---@param dims? integer[]|lunarray.FftOptions
---@param options? lunarray.FftOptions
---@return lunarray.Array
function la.rfft2(a, lengths, dims, options) end
Array.rfft2 = la.rfft2

---`irfft` along two dimensions, by default the first two. The first of them is the halved one.
---@param a lunarray.Array
---@param lengths? integer[]|lunarray.FftOptions
---@param dims? integer[]|lunarray.FftOptions
---@param options? lunarray.FftOptions
---@return lunarray.Array
function la.irfft2(a, lengths, dims, options) end
Array.irfft2 = la.irfft2

---`fft` along several dimensions, by default all.
---@param a lunarray.Array
---@param lengths? integer[]|lunarray.FftOptions
---@param dims? integer[]|lunarray.FftOptions
---@param options? lunarray.FftOptions
---@return lunarray.Array
function la.fftn(a, lengths, dims, options) end
Array.fftn = la.fftn

---`ifft` along several dimensions, by default all.
---@param a lunarray.Array
---@param lengths? integer[]|lunarray.FftOptions
---@param dims? integer[]|lunarray.FftOptions
---@param options? lunarray.FftOptions
---@return lunarray.Array
function la.ifftn(a, lengths, dims, options) end
Array.ifftn = la.ifftn

---`rfft` along several dimensions, by default all. The first of them is the halved one.
---@param a lunarray.Array
---@param lengths? integer[]|lunarray.FftOptions
---@param dims? integer[]|lunarray.FftOptions
---@param options? lunarray.FftOptions
---@return lunarray.Array
function la.rfftn(a, lengths, dims, options) end
Array.rfftn = la.rfftn

---`irfft` along several dimensions, by default all. The first of them is the halved one.
---@param a lunarray.Array
---@param lengths? integer[]|lunarray.FftOptions
---@param dims? integer[]|lunarray.FftOptions
---@param options? lunarray.FftOptions
---@return lunarray.Array
function la.irfftn(a, lengths, dims, options) end
Array.irfftn = la.irfftn

---Moves frequency zero to the middle of each dimension, by default of all.
---@param a lunarray.Array
---@param dims? integer|integer[]
---@return lunarray.Array
function la.fftshift(a, dims) end
Array.fftshift = la.fftshift

---The inverse of `fftshift`.
---@param a lunarray.Array
---@param dims? integer|integer[]
---@return lunarray.Array
function la.ifftshift(a, dims) end
Array.ifftshift = la.ifftshift

---The frequency of each value of `fft`, for `length` samples `spacing` (1) apart.
---@param length integer
---@param spacing? number|lunarray.Dtype
---@param dtype? lunarray.Dtype|lunarray.Options
---@param options? lunarray.Options
---@return lunarray.Array
function la.fftfreq(length, spacing, dtype, options) end

---The frequency of each value of `rfft`, for `length` samples `spacing` (1) apart.
---@param length integer
---@param spacing? number|lunarray.Dtype
---@param dtype? lunarray.Dtype|lunarray.Options
---@param options? lunarray.Options
---@return lunarray.Array
function la.rfftfreq(length, spacing, dtype, options) end

---Convolves along every dimension, with zeros beyond the edges. The mode is "full" by default.
---@param a lunarray.Array
---@param kernel lunarray.Array
---@param mode? lunarray.ConvolutionMode|lunarray.ConvolutionOptions
---@param options? lunarray.ConvolutionOptions
---@return lunarray.Array
function la.convolve(a, kernel, mode, options) end
Array.convolve = la.convolve

---`convolve` with the kernel reversed and conjugated.
---@param a lunarray.Array
---@param kernel lunarray.Array
---@param mode? lunarray.ConvolutionMode|lunarray.ConvolutionOptions
---@param options? lunarray.ConvolutionOptions
---@return lunarray.Array
function la.correlate(a, kernel, mode, options) end
Array.correlate = la.correlate

"""Fourier transforms and convolution. NumPy's column holds SciPy where that is the usual tool."""

import numpy as np
from rows import row, uniform
from scipy import fft, ndimage
from scipy import signal as filters

ALONE = {"torch": None, "jax": None}


def waves(rank=1, dtype=np.complex64):
    def inputs(random, n):
        real, imag = uniform(2, rank, low=-1.0)(random, n)
        return [(real + 1j * imag).astype(dtype)]

    return inputs


def with_kernel(taps, rank=1, dtype=np.float32, high=1.0):
    return lambda random, n: [
        random.uniform(0, high, (extent,) * rank).astype(dtype) for extent in (n, taps or n)
    ]


@row("fft, c32", waves(), sizes=(256, 10**4, 100003, 2**20, 2**23), **ALONE)
def forward(xp, x):
    return fft.fft(x)


@row("fft, f32", uniform(1, low=-1.0), sizes=(1000, 10**6), **ALONE)
def of_real(xp, x):
    return fft.fft(x)


@row("ifft, c64", waves(dtype=np.complex128), sizes=(256, 10**6), tolerance=1e-12, **ALONE)
def inverse(xp, x):
    return fft.ifft(x)


@row("rfft, f32", uniform(1, low=-1.0), sizes=(1000, 100003, 720720, 2**22), **ALONE)
def real_forward(xp, x):
    return fft.rfft(x)


@row("irfft, c32", waves(), sizes=(513, 2**20 + 1), **ALONE)
def real_inverse(xp, x):
    return fft.irfft(x)


@row("rfft of rows, n x n", uniform(1, 2, low=-1.0), sizes=(30, 1001, 1500), **ALONE)
def of_rows(xp, x):
    return fft.rfft(x, axis=1, workers=-1)


@row("fft2, n x n, c32", waves(2), sizes=(32, 2048), **ALONE)
def plane(xp, x):
    return fft.fft2(x, workers=-1)


@row("rfft2 and back, n x n", uniform(1, 2), sizes=(32, 2000), **ALONE)
def image(xp, x):
    return fft.irfft2(fft.rfft2(x, workers=-1), workers=-1)


@row("ifft2, n x n, c32", waves(2), sizes=(32, 1000), **ALONE)
def inverse_plane(xp, x):
    return fft.ifft2(x, workers=-1)


@row("fftn and back, n x n x n, c32", waves(3), sizes=(8, 128), **ALONE)
def complex_volume(xp, x):
    return fft.ifftn(fft.fftn(x, workers=-1), workers=-1)


@row("rfftn and back, n x n x n", uniform(1, 3), sizes=(16, 160), **ALONE)
def volume(xp, x):
    return fft.irfftn(fft.rfftn(x, workers=-1), workers=-1)


@row("fftshift, n x n", uniform(1, 2), sizes=(32, 2048), **ALONE)
def shift(xp, x):
    return np.fft.fftshift(x)


@row("ifftshift", uniform(1), sizes=(101, 10**6), **ALONE)
def shift_back(xp, x):
    return np.fft.ifftshift(x)


@row("rfftfreq, f64", lambda random, n: [n], sizes=(100, 10**6), **ALONE)
def real_frequencies(xp, n):
    return np.fft.rfftfreq(int(n))


@row("fftfreq, f64", lambda random, n: [n], sizes=(100, 10**6), **ALONE)
def frequencies(xp, n):
    return np.fft.fftfreq(int(n))


@row("convolve, 5 taps", with_kernel(5), sizes=(100, 10**4, 10**6), **ALONE)
def short(xp, x, kernel):
    return np.convolve(x, kernel)


@row("correlate, 31 taps", with_kernel(31), sizes=(1000, 10**6), **ALONE)
def medium(xp, x, kernel):
    return np.correlate(x, kernel, "same")


@row("convolve, 1000 taps", with_kernel(1000), sizes=(10**4, 10**6), **ALONE)
def long(xp, x, kernel):
    return filters.oaconvolve(x, kernel)


@row("convolve, n taps", with_kernel(None), sizes=(2000, 10**6), **ALONE)
def equal(xp, x, kernel):
    return filters.fftconvolve(x, kernel)


@row("convolve, 300 taps, s64", with_kernel(300, 1, np.int64, 1000), sizes=(1000, 10**5), **ALONE)
def integers(xp, x, kernel):
    return np.convolve(x, kernel)


@row("convolve, n x n by 3 x 3", with_kernel(3, 2), sizes=(32, 2048), **ALONE)
def small_blur(xp, x, kernel):
    return ndimage.convolve(x, kernel, mode="constant")


@row("convolve, n x n by 31 x 31", with_kernel(31, 2), sizes=(64, 1000), **ALONE)
def wide_blur(xp, x, kernel):
    return filters.fftconvolve(x, kernel, "same")


@row("convolve, n x n x n by 3 x 3 x 3", with_kernel(3, 3), sizes=(12, 128), **ALONE)
def solid_blur(xp, x, kernel):
    return ndimage.convolve(x, kernel, mode="constant")

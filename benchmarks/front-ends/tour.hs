-- A tour of GHC's libraries and primitives, for scripts/front-ends. It prints the same on every run.
{-# LANGUAGE MagicHash, UnboxedTuples, BangPatterns, ForeignFunctionInterface, ScopedTypeVariables #-}
import Control.Concurrent
import Control.Exception
import Control.Monad
import Control.Monad.ST
import Data.Bits
import Data.Char
import Data.Complex
import Data.IORef
import Data.Int
import Data.List
import qualified Data.IntMap as IM
import qualified Data.Map as M
import Data.Ratio
import Data.STRef
import qualified Data.Sequence as Q
import qualified Data.Set as S
import Data.Word
import Foreign hiding (void)
import Foreign.C
import GHC.Conc
import GHC.Exts
import GHC.Float
import GHC.IO (IO (..))
import GHC.Word
import System.Mem
import Text.Printf
import Text.Read

foreign import ccall unsafe "hypot" hypot :: Double -> Double -> Double
foreign import ccall safe "ldexpf" ldexpf :: Float -> CInt -> IO Float

data Tree a = Leaf | Node (Tree a) a (Tree a) deriving (Show, Read, Eq, Ord)
data Colour = Red | Green | Blue | Cyan | Magenta | Yellow | Black | White | Grey deriving (Show, Eq, Ord, Enum,
        Bounded)
add x Leaf = Node Leaf x Leaf
add x t@(Node l y r) | x < y = Node (add x l) y r | x > y = Node l y (add x r) | otherwise = t

{-# NOINLINE many #-}
many :: Int# -> Int# -> Int# -> Int# -> Int# -> Int# -> Int#
  -> Double# -> Float# -> Double# -> Float# -> Double# -> Double# -> Double# -> (# Int#, Double#, Float# #)
many a b c d e f g h i j k l m n = (# a +# b *# c -# d +# e *# f -# g, h +## j *## l -## m /## n, plusFloat# i k #)

{-# INLINE bitsOf #-}
bitsOf :: (FiniteBits a, Integral a, Show a) => a -> String
bitsOf x = show (popCount x, countLeadingZeros x, countTrailingZeros x, rotateL x 3, shiftR x 2, x `divMod` 7,
        x `quotRem` 5, x * x, fromIntegral x :: Double)
{-# INLINE floats #-}
floats :: (RealFloat a, Show a) => a -> String
floats x = show ([sin x, cos x, tan x, exp x, log x, sqrt x, x ** x, asin (x / 4), atan x, sinh x, tanh x,
        asinh x, abs (-x), log1p x, expm1 x], truncate x :: Int, round x :: Int, decodeFloat x)
{-# NOINLINE opaque #-}
opaque :: a -> a
opaque x = x

main :: IO ()
main = do
  let xs = take 2000 (map (`mod` 1000) (iterate (\x -> (x * 1103515245 + 12345) `mod` 2147483648) 42)) :: [Int]
  print (sum (map head (group (sort xs))), S.size (S.fromList xs),
          IM.findMax (IM.fromListWith (+) (zip xs [1 :: Int ..])),
          M.foldr (+) 0 (M.fromList (zip (map show xs) xs)))
  print (Q.index (Q.reverse (Q.fromList xs)) 17, read (show (foldr add Leaf (take 6 xs))) :: Tree Int,
          [minBound .. maxBound :: Colour], readMaybe "1x" :: Maybe Int)
  mapM_ putStrLn [bitsOf (opaque 101 :: Int8), bitsOf (opaque 40000 :: Word16), bitsOf (opaque (-77777) :: Int32),
          bitsOf (opaque maxBound - 9 :: Word64), floats (opaque 1.7 :: Float), floats (opaque 1.7 :: Double)]
  case many 1# 2# 3# 4# 5# 6# 7# 1.5## 2.5# 3.5## 4.5# 5.5## 6.5## 7.5## of
    (# a, b, c #) -> print (I# a, D# b, F# c)
  case opaque (0xfedcba9876543210, 0x0f0f33335555aaaa) of
    (W# a, W# b) -> do
      case timesWord2# a b of (# h, l #) -> case quotRemWord2# h l a of (# q, r #) -> print (W# h, W# l, W# q, W# r)
      case addIntC# (word2Int# a) (word2Int# a) of (# s, c #) -> print (I# s, I# c)
      print (W# (pdep# a b), W# (pext# a b), W# (byteSwap# a), W# (bitReverse# a))
      print (I# (mulIntMayOflo# (word2Int# a) 77#) /= 0)
  r <- IO (\s -> case newByteArray# 64# s of
    (# s, m #) -> case setByteArray# m 0# 64# 1# s of
      s -> case fetchAddIntArray# m 1# 5# s of
        (# s, _ #) -> case casIntArray# m 2# 0x0101010101010101# 9# s of
          (# s, _ #) -> case fetchNandIntArray# m 1# 255# (prefetchMutableByteArray3# m 0# s) of
            (# s, _ #) -> case copyMutableByteArray# m 8# m 12# 24# s of
              s -> case atomicReadIntArray# m 2# s of (# s, v #) -> (# s, I# v #))
  print (r, castWord64ToDouble (opaque 0x400921fb54442d18), 2 ^ 200 `div` (3 ^ 50 :: Integer),
          sum [1 % n | n <- [1 .. 20 :: Integer]], exp (1.5 :+ 2 :: Complex Double), hypot 3 4)
  ldexpf 1.5 4 >>= print
  print (runST (newSTRef 0 >>= \v -> forM_ xs (\x -> modifySTRef' v (+ x * x)) >> readSTRef v))
  withArray (map fromIntegral xs :: [Int16]) $ \p -> peekArray 4 (castPtr p :: Ptr Word32) >>= print
  total <- newTVarIO (0 :: Int); done <- newEmptyMVar
  forM_ [1 .. 10] $ \i -> forkIO $ do
    forM_ [1 .. 100] (\j -> atomically (readTVar total >>= writeTVar total . (+ i * j)) >> yield)
    putMVar done ()
  replicateM_ 10 (takeMVar done); performGC; readTVarIO total >>= print
  (evaluate (foldr (+) 0 [1 .. 1000000 :: Int]) >>= print >> throwIO Overflow)
    `catch` (\(e :: ArithException) -> print e)
    `finally` printf "%5d %.3f %s\n" (7 :: Int) (pi :: Double) (map toUpper "done")
